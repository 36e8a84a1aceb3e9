/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What all the resources of one runtime share. The runtime owns and writes it, and lends it as const to the
 * modules below: resource handles, passes and tasks. Controllers do not use it. */

#include "lib/kube/lease.h"
#include "lib/kube/recorder.h"
#include "lib/runtime/plan.h"
#include "lib/runtime/queue.h"

typedef struct Runtime Runtime;

typedef struct RuntimeContext {
    Runtime *runtime; /* only to be handed to controllers, by resource_handle_runtime() */
    KubeClient *client;
    KubeRecorder *recorder;
    Queue *queue;
    const OperatorInfo *operator_info;
    const KubeLease *lease; /* NULL before the leader election has begun, and once the daemon is stopping */
} RuntimeContext;

static inline bool runtime_context_leads(const RuntimeContext *context) {
    return context->lease && kube_lease_held(context->lease);
}
