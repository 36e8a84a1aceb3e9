/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Selects, from the Events of a namespace, those that concern one resource. */

#include "lib/base/json.h"

#define EVENTS_MAX 100

/* Appends the view of a core/v1 Event to the array views, if the Event is about the subject (the view of a
 * resource) or about what runs the subject: its StatefulSet or Deployment, or a member's pod or claim. The
 * array keeps only the newest EVENTS_MAX, oldest first, so a long list can be passed through item by item. An
 * Event's view has these keys:
 *
 *     time type reason kind name message count
 */
void event_views_add(Json *views, Json *subject, Json *event);
