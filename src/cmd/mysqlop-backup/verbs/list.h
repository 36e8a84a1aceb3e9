/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The verb "list": prints the backups of one source or of all, and the times that can be restored. */

#include "cmd/mysqlop-backup/verbs/verb.h"

int backup_verb_list(const VerbRequest *request, Json **ret, Error *error);
