/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Chooses the certificates that mysqld presents. On the administrative port, which members use, that is
 * always the certificate from the cluster's own CA. Clients get the one from spec.tls.secretName if it is
 * mounted, and otherwise the cluster's too. */

#include "lib/base/buffer.h"
#include "mysql/client/sql.h"

/* Appends the TLS lines of the option file. */
void tls_append_options(Buffer *options);

/* Makes a running mysqld read the certificates again. -EKEYREJECTED if it cannot use the one from
 * spec.tls.secretName, and has fallen back on the cluster's own. */
int tls_reload(Sql *sql, Error *error);
