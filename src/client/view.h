/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The one status model. A view is a JSON object that is at once the output of `mysqlopctl -o json` and, with
 * its keys capitalised, a set of D-Bus properties, so its keys are released names. Every string in it is
 * printable, and one that is unknown is empty. */

#include "lib/base/json.h"
#include "topology/report.h"

/* From a MySQLCluster. reports has MEMBERS_MAX entries, NULL for a member that has none, or is NULL itself.
 *
 *     namespace name created phase version durability primary replicas readyReplicas paused stopped
 *     lastBackup restorableFrom current healthy images[]
 *     conditions[]: type status reason message
 *     members[]: name node role version ready lagging message, and lagUSec where a report gives it
 */
Json *cluster_view_new(Json *object, const Report *const *reports);

/* The condition of this type, or absent. */
Json *cluster_view_condition(Json *view, const char *type);
bool cluster_view_holds(Json *view, const char *type);

/* How many members are ready in this role. */
unsigned cluster_view_count(Json *view, const char *role);

/* From a MySQLOperation: namespace name cluster type member phase message. */
Json *operation_view_new(Json *object);

/* Pieces of views. The bus carries counts unsigned, and a schema lets any client write a negative one. */
Json *view_string(const char *s);
Json *view_count(int64_t count);
Json *conditions_view_new(Json *conditions);

bool conditions_hold(Json *conditions, const char *type);

/* Whether its status has seen its latest spec. */
bool object_is_current(Json *object);
