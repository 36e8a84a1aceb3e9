/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A MySQLCluster's spec.router. A RouterSpec owns what it points to. */

#include "api/pod.h"

typedef struct RouterSpec {
    bool enabled;
    Json *resources; /* a container's; NULL for the default */
    PodSettings pod;
} RouterSpec;

/* Takes the whole object. The message of -EINVAL starts with the field. */
int router_spec_parse(Json *object, RouterSpec *ret, Error *error);
void router_spec_done(RouterSpec *spec);
