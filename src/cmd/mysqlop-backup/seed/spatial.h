/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The spatial reference systems that were added to the upstream. A column cannot be created without its
 * system, and no function can read a value without it. */

#include "mysql/client/sql.h"

/* Gives the statements that create the upstream's systems, except those that come with the local mysqld. */
int spatial_read(Sql *upstream, Sql *local, char ***ret, Error *error);

/* Runs them, in place of those of an earlier run. */
int spatial_create(Sql *local, char *const *statements, Error *error);
