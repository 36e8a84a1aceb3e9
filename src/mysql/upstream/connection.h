/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Logging in to the upstream, as spec.source.tls asks. Neither the password nor anything made from it is sent
 * before the server's certificate has passed. */

#include "mysql/client/sql.h"
#include "protocol/upstream.h"

/* Blocks. The session has run SQL_SESSION. ca_path is a PEM file, which only Verify and VerifyCA read.
 *
 * *ret_names_host says that the certificate's names were checked and that this host is among them, so that
 * mysqld can be told to check them too. ret_names_host may be NULL.
 *
 *   -EACCES           the server refuses the login
 *   -EKEYREJECTED     its certificate does not pass, or it offers no TLS
 *   -EPROTONOSUPPORT  it is MariaDB, or older than MySQL 8.0
 *
 * Any other error may pass by itself. */
int upstream_connect(const Upstream *upstream, const char *ca_path, usec_t timeout, Sql **ret,
                     bool *ret_names_host, Error *error);

/* Sets the user and the password from the files "username" and "password". */
int upstream_read_credentials(Upstream *upstream, const char *directory, Error *error);
