/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* How calls and their failures look in HTTP. No I/O. */

#include "lib/kube/client.h"

#define KUBE_TIMEOUT_DEFAULT (30 * USEC_PER_SEC)

typedef struct KubeEncodedCall {
    const char *method;
    const char *content_type;
    char *path; /* with the query */
    char *body;
} KubeEncodedCall;

int kube_call_encode(const KubeCall *call, const char *field_manager, KubeEncodedCall *ret, Error *error);
void kube_encoded_call_done(KubeEncodedCall *encoded);

/* The KubeResponse result for a failure with this HTTP status and, if there is one, this Status. */
int kube_result_from_status(int code, Json *status);
