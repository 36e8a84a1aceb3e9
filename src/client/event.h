/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The Kubernetes Events that concern a resource. */

#include "lib/base/json.h"

#define EVENTS_MAX 100

/* Adds a core/v1 Event to an array of views, if it is about the subject, which is a view too, or about what
 * runs it: its StatefulSet or Deployment, and its members' pods and claims. The array keeps the newest
 * EVENTS_MAX, oldest first, so a long list can be passed through it item by item.
 *
 *     time type reason kind name message count
 */
void events_take(Json *views, Json *subject, Json *event);
