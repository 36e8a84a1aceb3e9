/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Time in pure decisions, which get the present from their observation and have no timers. */

#include "lib/runtime/plan.h"

/* 0 for NULL, and for text that is no RFC 3339 time. */
usec_t timestamp_or_zero(const char *timestamp);

/* If the time has not come, it asks for the decision to be made again when it has. */
bool time_has_come(usec_t time, usec_t now, Plan *plan);
