/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Where a MySQLCluster may go from the versions in its status. */

#include "lib/base/json.h"

/* As version_check_upgrade(). Takes the whole object. A cluster with no data yet may go anywhere. */
int upgrade_path_check(Json *object, const char *to, Error *error);
