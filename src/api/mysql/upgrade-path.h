/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Checks a new spec.version against the versions that a MySQLCluster's data has already been opened by. */

#include "lib/base/json.h"

/* Applies version_check_upgrade() to each version in the status of the object. A cluster that has no data yet
 * may take any version. */
int upgrade_path_check(Json *object, const char *to, Error *error);
