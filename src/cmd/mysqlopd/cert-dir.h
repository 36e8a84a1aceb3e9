/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Keeps an HTTPS server's certificate in step with a directory that has tls.crt and tls.key, such as a
 * mounted Secret. The files may appear late, and may change while the daemon runs. */

#include "lib/net/http-server.h"

typedef struct CertDir CertDir;

/* Listens at [ADDRESS]:PORT with a self-signed certificate, until a real one is set. The port is thus opened
 * at once, and an address that is in use is noticed at start-up. */
int https_server_new(sd_event *event, const char *address, HttpServerOptions options, HttpServer **ret,
                     Error *error);

/* Loads the files now, and again whenever they change. If they cannot be used, that is logged and the server
 * keeps the certificate that it has. The purpose names the certificate in the log. The server and the purpose
 * must outlive the CertDir. */
CertDir *cert_dir_new(sd_event *event, HttpServer *server, const char *directory, const char *purpose);
void cert_dir_free(CertDir *dir);
