/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The fields of a spec that say where and how its pods run, which several kinds share. */

#include "lib/base/json.h"

/* spec.pod: pieces of a pod template in Kubernetes' own form, NULL where the user gave none. Share them by
 * json_ref(), and change only a json_copy(). */
typedef struct PodSettings {
    Json *labels; /* none is reserved */
    Json *annotations;
    Json *node_selector;
    Json *tolerations;
    Json *affinity;
    Json *topology_spread_constraints;
    Json *priority_class_name;
    Json *service_account_name;
    Json *security_context; /* the pod's, not a container's */
} PodSettings;

/* Takes the whole object. */
int pod_settings_parse(Json *object, PodSettings *ret, Error *error);
void pod_settings_done(PodSettings *pod);

/* One resource of spec.resources, such as "memory", in thousandths. What is not given is 0. */
int pod_resource_parse(Json *resources, const char *name, uint64_t *ret_request, uint64_t *ret_limit,
                       Error *error);

/* spec.storage, or else the given size, and spec.storageClassName or NULL. Both belong to the caller. */
int pod_storage_parse(Json *object, const char *size, unsigned min_mib, char **ret_size,
                      char **ret_class_name, Error *error);
