/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Prometheus metrics about the requests to the Kubernetes API. They belong to the process and not to a
 * KubeClient, so the counters carry on when the daemon replaces its client. */

#include "lib/base/buffer.h"
#include "lib/kube/call.h"

/* Records one HTTP request. The status is 0 if no response arrived. */
void kube_request_metrics_record(KubeVerb verb, const KubeResource *resource, int status, usec_t duration);
void kube_request_metrics_write(Buffer *out);
