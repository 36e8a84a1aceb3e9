/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* spec.service and spec.readService of a MySQLCluster.
 *
 * spec.service describes both client Services. Each field of spec.readService replaces the field of the same
 * name for <name>-ro. That Service never inherits the node port, nor a field that its own type cannot have.
 */

#include "lib/base/json.h"

/* Each type can do all that the one before it can. */
typedef enum ServiceType {
    SERVICE_CLUSTER_IP,
    SERVICE_NODE_PORT,
    SERVICE_LOAD_BALANCER,
} ServiceType;

/* It owns all that is in it. A zeroed structure is a plain ClusterIP Service. */
typedef struct ServiceSpec {
    ServiceType type;
    unsigned node_port; /* 0 if Kubernetes chooses it */
    Json *annotations;
    Json *fields; /* those that go into the Service's spec under their own names */
} ServiceSpec;

/* Takes the whole object. */
int service_specs_parse(Json *object, ServiceSpec *ret_primary, ServiceSpec *ret_read, Error *error);
void service_spec_done(ServiceSpec *spec);

const char *service_type_to_string(ServiceType type);
