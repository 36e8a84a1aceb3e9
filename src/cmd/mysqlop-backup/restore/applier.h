/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Has a mysqld of our own apply a relay log that no source has sent it. */

#include "lib/base/json.h"
#include "lib/gtid.h"
#include "mysql/client/sql.h"

/* Adds what the server needs. It will keep its relay logs in this directory. */
void applier_settings(const char *directory, Json *settings);

/* Applies the file, which must be in that directory, and removes it. The goal is what the server has executed
 * afterwards. Where it stops short of that, the message names the earliest transaction that is missing. */
int applier_run(Sql *sql, const char *directory, const char *path, const GtidSet *goal, Error *error);
