/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The fields of a spec that say where and how its pods run: spec.pod, spec.resources and spec.storage.
 * MySQLCluster, its spec.backup, and RedisCluster share them. */

#include "lib/base/json.h"

/* spec.pod: parts of a pod template in Kubernetes' own form, each NULL if the user did not give it. The
 * structure holds a reference to each. They are shared with the object, so make a json_copy() before changing
 * one. */
typedef struct PodSettings {
    Json *labels; /* checked with label_is_reserved() */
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

/* Reads the request and the limit for one resource, such as "memory", in thousandths of its unit. An absent
 * one is 0. */
int pod_resource_parse(Json *resources, const char *name, uint64_t *ret_request, uint64_t *ret_limit,
                       Error *error);

/* Returns spec.storage, with `size` as its default, and spec.storageClassName or NULL. Both belong to the
 * caller. */
int pod_storage_parse(Json *object, const char *size, unsigned min_mib, char **ret_size,
                      char **ret_class_name, Error *error);
