/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A job is work that a user has asked for and that comes to an end: a MySQLOperation, a MySQLBackup, or the
 * restore with which a MySQLCluster starts. The three share one view (client/view.h), so that a client can
 * wait for any of them in the same way. The word is systemd's, and does not mean a Kubernetes Job. */

#include "lib/base/json.h"

/* Whether objects of the kind with exactly this name can be jobs. */
bool job_kind_is_valid(const char *kind);

/* The names of those kinds, as "A, B or C". The caller frees the text. */
char *job_kind_names(void);

/* Returns a new view, or NULL for an object that is not a job. The keys are:
 *
 *     kind namespace name cluster type member phase reason message progress requestedBy created
 */
Json *job_view_new(Json *object);

bool job_view_has_ended(Json *view);
