/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Serves the archiver's volume to other pods: the other end of store/via-archiver.h. It runs on the
 * archiver's main thread, and keeps no state between requests.
 *
 * A client may read the whole store, since a restore may need an earlier cluster's backups. It may change
 * only the backups and the source.json of the archiver's own source, and never the binlog archive. */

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

/* Checks the request's arguments, performs the operation, and sends the response. */
void store_serve(Store *store, const char *source_id, StoreCall what, HttpCall *call);
