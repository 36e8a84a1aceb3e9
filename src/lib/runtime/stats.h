/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* How the runtime is getting on, for health checks, metrics and the bus. */

#include "lib/base/buffer.h"
#include "lib/runtime/runtime.h"

/* The running controller of this kind, or NULL. */
const Controller *runtime_controller(const Runtime *runtime, const char *kind);

/* Ends in NULL. */
const Controller *const *runtime_controllers(const Runtime *runtime);

/* As kube_informer_error(), for the controller's resources. The namespace may be NULL. */
int runtime_controller_error(const Runtime *runtime, const Controller *controller, const char *namespace,
                             const char **ret_message);

/* For how long there has been work in the queue without any of it ending; 0 if there is none. */
usec_t runtime_stalled_for(const Runtime *runtime);

/* The counts are those of the process, so that a new runtime carries on. */
void runtime_count_pass(const Controller *controller, bool failed, usec_t duration);
void runtime_write_metrics(const Runtime *runtime, Buffer *out);
