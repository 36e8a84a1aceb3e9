/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Counts the HTTP exchanges of all the clients in this process, so that a new client carries on. */

#include "lib/base/buffer.h"
#include "lib/kube/call.h"

/* The status is 0 if none arrived. */
void kube_meters_count(KubeVerb verb, const KubeResource *resource, int status, usec_t duration);
void kube_meters_write(Buffer *out);
