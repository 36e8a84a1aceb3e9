/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* How calls and their failures look in HTTP. No I/O. */

#include "lib/kube/client.h"

#define KUBE_TIMEOUT_DEFAULT (30 * USEC_PER_SEC)

typedef struct KubeWire {
    const char *method;
    const char *content_type;
    char *path; /* with the query */
    char *body;
} KubeWire;

int kube_wire_encode(const KubeCall *call, const char *field_manager, KubeWire *ret, Error *error);
void kube_wire_done(KubeWire *wire);

/* The KubeResponse result for a failure with this HTTP status and, if there is one, this Status. */
int kube_wire_result(int code, Json *status);
