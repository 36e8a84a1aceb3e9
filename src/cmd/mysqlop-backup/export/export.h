/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The verb export recovers the data of one moment on scratch space, and keeps a mysqld running on it for the
 * verb dump (protocol/export.h). It ends by itself once no dump uses that server. */

#include "cmd/mysqlop-backup/verbs/verb.h"

int backup_verb_export(const VerbRequest *request, Json **ret, Error *error);
