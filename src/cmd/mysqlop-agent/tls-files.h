/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The member's certificate, its key and the cluster's CA, as the kubelet has mounted them, in PEM. The agent
 * uses them on its own port, and as a client of the other agents. */

#include "lib/base/error.h"

typedef struct TlsFiles {
    char *ca, *certificate, *key;
} TlsFiles;

/* The caller calls tls_files_done() after a failure too. */
int tls_files_read(TlsFiles *tls, Error *error);
void tls_files_done(TlsFiles *tls);
