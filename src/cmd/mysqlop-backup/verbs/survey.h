/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The verb "survey": checks whether the store has backups of a cluster with this namespace and name, and
 * reports their sources, the newest first. The daemon runs it before it bootstraps a new cluster, so that a
 * cluster that was lost and created again does not come up empty beside its predecessor's backups. */

#include "cmd/mysqlop-backup/verbs/verb.h"

int backup_verb_survey(const VerbRequest *request, Json **ret, Error *error);
