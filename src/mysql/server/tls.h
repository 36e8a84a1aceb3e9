/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* mysqld's certificates. Members always get the cluster's own, and clients the user's where one is mounted.
 */

#include "lib/base/buffer.h"
#include "mysql/client/sql.h"

/* Lines for the option file. */
void tls_append_options(Buffer *options);

/* Makes a running mysqld read the files again. -EKEYREJECTED if it cannot use the user's, and has fallen
 * back on the cluster's. */
int tls_reload(Sql *sql, Error *error);
