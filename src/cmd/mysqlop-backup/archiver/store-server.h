/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Answers the store calls of client.h from a directory. Callers may read all of it, since a restore may want
 * an earlier cluster's backups, but change only the backups of this source. */

#include "cmd/mysqlop-backup/store/store.h"
#include "lib/net/http-server.h"

typedef enum StoreCall {
    STORE_CALL_PUT,
    STORE_CALL_READ,
    STORE_CALL_LIST,
    STORE_CALL_REMOVE,
    STORE_CALL_ADD_PART,
    STORE_CALL_COMPLETE,
    STORE_CALL_CANCEL_UPLOADS,
} StoreCall;

void store_serve(Store *store, const char *source_id, StoreCall what, HttpCall *call);
