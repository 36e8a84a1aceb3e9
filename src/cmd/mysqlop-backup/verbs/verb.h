/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The verbs of mysqlop-backup. Those that end with a result return it. One that fails may return
 * fields to go with the reason. */

#include "cmd/mysqlop-backup/store/store.h"

typedef struct Request {
    const Config *config;
    Store *store;

    const char *name;
    const char *since, *until, *grep;
    bool all, json;
} Request;

typedef int VerbFunction(const Request *request, Json **ret, Error *error);

VerbFunction verb_archive, verb_delete, verb_inspect, verb_list, verb_restore, verb_snapshot, verb_survey,
    verb_transactions;
