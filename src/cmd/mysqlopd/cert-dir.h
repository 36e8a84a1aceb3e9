/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* An HTTPS server whose certificate arrives, and changes, while it runs. */

#include "lib/net/http-server.h"

typedef struct CertDir CertDir;

/* Listens at [ADDRESS]:PORT, with a certificate that is signed by itself, so that a port that is taken is
 * known at once. */
int https_server_new(sd_event *event, const char *address, HttpServerOptions options, HttpServer **ret,
                     Error *error);

/* Keeps the server on the tls.crt and tls.key in the directory. Files that cannot be used are logged, with
 * the purpose, and waited for. The server and the purpose must outlive it. */
CertDir *cert_dir_new(sd_event *event, HttpServer *server, const char *directory, const char *purpose);
void cert_dir_free(CertDir *dir);
