/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The fields of a spec that say where and how its pods run: spec.pod, spec.resources and spec.storage.
 * MySQLCluster, its spec.backup and spec.router, and RedisCluster share them.
 *
 * Each field of spec.pod is one row of pod_fields. The row gets the field parsed, copied into the pods of
 * MySQL members, Redis members and backups, and counted in the spec hash, so that a change is rolled out. */

#include "lib/base/json.h"

/* A field of spec.pod. Its value is in Kubernetes' own form. Only its type is checked here, and the API
 * server checks the rest when the pod's template is written. */
typedef struct PodField {
    const char *name; /* in spec.pod; unless the field is merged, also in a Pod's spec */
    json_type type;

    /* The field is combined with values of mysqlop's own, by code that asks pod_settings_get() for it. Any
     * other field is copied into the Pod's spec as it is. */
    bool merged;

    /* The key under which release 0.1.0 put the field into a MySQLCluster's spec hash. A newer field has
     * none, and is hashed under its path, which cannot collide with the key of a field outside spec.pod. */
    const char *hash_key;
} PodField;

extern const PodField pod_fields[];
extern const size_t pod_fields_count;

/* A parsed spec.pod. A zeroed structure has no field set. */
typedef struct PodSettings {
    Json *values; /* by name, for the fields that are set; owned */
} PodSettings;

/* Takes the whole object. */
int pod_settings_parse(Json *object, PodSettings *ret, Error *error);
void pod_settings_done(PodSettings *pod);

/* The value of the field with this name in pod_fields, or NULL if it is not set. The value is borrowed, and
 * shared with the object, so make a json_copy() before changing it. */
Json *pod_settings_get(const PodSettings *pod, const char *name);

/* Copies each field that is set, and is not `merged`, into a Pod's spec. */
void pod_settings_copy_to_spec(const PodSettings *pod, Json *pod_spec);

/* Adds each field that is set to the object from which a spec hash is computed. A field that is not set adds
 * nothing, so a new row of pod_fields changes the hash of no existing cluster. */
void pod_settings_add_to_hash(const PodSettings *pod, Json *parts);

/* Reads the request and the limit for one resource, such as "memory", in thousandths of its unit. An absent
 * one is 0. */
int pod_resource_parse(Json *resources, const char *name, uint64_t *ret_request, uint64_t *ret_limit,
                       Error *error);

/* Reads spec.SECTION.pod and spec.SECTION.resources, which have the form of spec.pod and spec.resources. The
 * resources are borrowed from the object, and NULL if they are not set. */
int pod_section_parse(Json *object, const char *section, PodSettings *ret_pod, Json **ret_resources,
                      Error *error);

/* Returns spec.storage, with `size` as its default, and spec.storageClassName or NULL. Both belong to the
 * caller. */
int pod_storage_parse(Json *object, const char *size, unsigned min_mib, char **ret_size,
                      char **ret_class_name, Error *error);
