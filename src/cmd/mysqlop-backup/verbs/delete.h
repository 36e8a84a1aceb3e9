/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The verb "delete": removes one backup, or a whole source. The result counts the sources that are left, from
 * which the daemon learns whether the store's claim can be deleted too. */

#include "cmd/mysqlop-backup/verbs/verb.h"

int backup_verb_delete(const VerbRequest *request, Json **ret, Error *error);
