/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Gives root back what a new cluster's has (system.h), on data that has come from another server. */

#include "mysql/client/sql.h"

/* Creates root if it is missing, with a random password. Removes its lock, requirements, limits and second
 * password, and grants its privileges. It takes no privilege away. The session needs all privileges. */
int root_restore(Sql *sql, Error *error);
