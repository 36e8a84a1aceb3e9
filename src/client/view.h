/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Views: what users are shown of a resource.
 *
 * A view is a JSON object made from a Kubernetes object. It is both the output of `mysqlopctl -o json` and,
 * with its keys capitalised, a set of D-Bus properties, so its keys are public names that must not change.
 * The daemon builds views for its D-Bus clients, and mysqlopctl builds them with the same functions when it
 * talks to the API server itself, so both ways show the same. Every string in a view is printable, and a
 * string that is unknown is empty. A new view belongs to the caller.
 *
 * This module has the views of a MySQLCluster and of a MySQLOperation. The others are in resource.h, job.h,
 * event.h and daemon.h. */

#include "client/view-field.h"
#include "lib/base/json.h"
#include "topology/report.h"

/* The view of a MySQLCluster. reports has the agents' latest reports by ordinal: MEMBERS_MAX entries, NULL
 * for a member without one. Only the daemon has reports, and other callers pass NULL. The keys are:
 *
 *     namespace name created phase version durability primary replicas readyReplicas paused stopped
 *     lastBackup restorableFrom lastDrill drillRestoreUSec current healthy images[] standby
 *     source: host state message, which are empty without one, and lagUSec where it is known
 *     seed: phase method stage message notes[], which are empty without one, and percent where it is known
 *     router: serving sameNode replicas readyReplicas message, which is empty without routers
 *     tablesWithoutKey: count names[]
 *     conditions[]: type status reason message
 *     members[]: name node role version ready lagging message, and lagUSec where a report gives it
 */
Json *cluster_view_new(Json *object, const Report *const *reports);

/* Whether the stored topology record is a standby's. That is known sooner than the phase or a condition. */
bool cluster_object_is_standby(Json *object);

/* The view's condition of this type, borrowed, or NULL; and whether that condition is True. Both work on the
 * views of other kinds too. */
Json *cluster_view_condition(Json *view, const char *type);
bool cluster_view_holds(Json *view, const char *type);

/* How many members are ready in this role. */
unsigned cluster_view_count(Json *view, const char *role);

/* The view of a MySQLOperation, with the keys namespace name cluster type member phase message. */
Json *operation_view_new(Json *object);
