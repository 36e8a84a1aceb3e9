/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Runs the verb dump in an Export's pod (protocol/export.h), and copies the dump to standard output and its
 * notes to standard error. Nothing more is read from the pod while standard output blocks. */

#include <signal.h>

#include "cmd/mysqlopctl/transport/transport.h"

typedef struct DumpRequest {
    const char *pod;
    const char *database;
    const char *const *tables;
    usec_t deadline; /* for the dump's first byte, on the monotonic clock; may be USEC_INFINITY */
    const volatile sig_atomic_t *cancelled;
} DumpRequest;

/* Succeeds only if the whole dump has been written. Fails with -ECONNABORTED if the cause may be that the pod
 * has ended. Adds the number of bytes written to *size, also if it fails. */
int dump_stream(Transport *transport, const DumpRequest *request, uint64_t *size, Error *error);
