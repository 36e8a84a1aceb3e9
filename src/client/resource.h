/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The view (client/view.h) that every kind but MySQLCluster has. What differs between the kinds comes from
 * their rows in api/kind.c.
 *
 * Anyone on the host may read a view over D-Bus, so a view holds nothing from a spec that could be secret,
 * such as the value of an environment variable. */

#include "api/kind.h"

/* Returns a new view with these keys:
 *
 *     kind namespace name created phase cluster replicas readyReplicas current healthy message
 *     conditions[]: type status reason message
 *     details: those of the kind's details that the object has, and images[] for a kind that runs pods
 */
Json *resource_view_new(Json *object);
