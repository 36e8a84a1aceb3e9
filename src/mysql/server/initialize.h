/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "lib/base/json.h"

/* Replaces the data directory with a new one, by running mysqld --initialize. The new data has the root
 * account and the time zone tables, and no GTIDs. This blocks. An interrupted run leaves half a directory, so
 * the caller must record on the volume that the data is complete, and must not use it before that. */
int initialize_data(Json *settings, Error *error);
