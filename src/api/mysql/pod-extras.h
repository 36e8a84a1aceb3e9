/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The fields of a MySQLCluster's spec.pod that add to a member's pod: variables, volumes, mounts and
 * containers. Unlike the fields of api/pod.h, they reach no other pod, and no other kind has them.
 *
 * The values are in Kubernetes' own form. The parser refuses only what would get in the way of the agent or
 * mysqld, or would hand out the members' own credentials. The API server checks the rest when the StatefulSet
 * is written. */

#include "lib/base/json.h"

/* The volumes that mysqlop gives a member's pod, besides its claim. */
#define VOLUME_AGENT "agent"
#define VOLUME_TMP "tmp"
#define VOLUME_RUN "run"
#define VOLUME_CREDENTIALS "credentials"
#define VOLUME_INIT_CONFIG_MAP "mysqlop-init-config-map"
#define VOLUME_INIT_SECRET "mysqlop-init-secret"

/* It owns the arrays, each of which is NULL if the field is absent. They are shared with the object,
 * so make a json_copy() before changing one. */
typedef struct PodExtras {
    Json *env;           /* of the container mysql */
    Json *volume_mounts; /* likewise */
    Json *volumes;
    Json *sidecars;
    Json *init_containers;
} PodExtras;

/* Takes the whole object, whose name must be valid. */
int pod_extras_parse(Json *object, PodExtras *ret, Error *error);
void pod_extras_done(PodExtras *extras);

/* Adds each field that is set to the object from which the spec hash is computed. */
void pod_extras_add_to_hash(const PodExtras *extras, Json *parts);
