/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Takes secrets and users' data out of what goes into a report. These functions do no I/O.
 *
 * No rule can recognise a secret, so they go by place: wherever a user or a client can put free text, the
 * text is left out. Names stay, those of objects, accounts, databases, tables and columns alike. */

#include "lib/base/clock.h"
#include "lib/base/json.h"
#include "mysql/server/redact.h"

#define SCRUB_LEFT_OUT "(left out)"

/* Changes a Kubernetes object or a view in place. */
void scrub_object(Json *object);

/* Returns the value of one of mysqld's options or variables if it can be shown, or else SCRUB_LEFT_OUT. */
const char *scrub_setting(const char *name, const char *value);

/* Takes a line of the log of one of mysqlop's containers, and the time at which the container wrote it.
 * Returns a copy of the part that may be shown, or NULL. Zero the state before the first line. */
char *scrub_log_line(ErrorLogState *state, usec_t written, const char *line);
