/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The verbs of mysqlop-backup. Those that end with a result return it. One that fails may return
 * fields to go with the reason. */

#include "cmd/mysqlop-backup/config.h"
#include "cmd/mysqlop-backup/store/store.h"

typedef struct VerbRequest {
    const Config *config;
    Store *store;

    const char *name;
    const char *since, *until, *grep;
    bool all, json;
} VerbRequest;

typedef int VerbFunction(const VerbRequest *request, Json **ret, Error *error);

VerbFunction backup_verb_delete, backup_verb_inspect, backup_verb_list, backup_verb_restore,
    backup_verb_snapshot, backup_verb_survey, backup_verb_transactions;
