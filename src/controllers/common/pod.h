/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The pieces that every controller builds its pods from. Each function returns a new reference. */

#include "api/pod.h"

/* Both copy each field of "fields" into the object, in place of any field of the same name, and return the
 * object. fields_merge() also takes over the caller's reference to the fields. */
Json *fields_overlay(Json *object, Json *fields);
Json *fields_merge(Json *object, Json *fields);

/* The security contexts of a container and of its pod. Together they pass the restricted level of Pod
 * Security. The user ID is also the group ID. */
Json *pod_container_security(void);
Json *pod_security(const PodSettings *pod, int user);

Json *pod_mount(const char *volume, const char *path, bool read_only);
Json *pod_port(const char *name, int number);
Json *pod_http_probe(const char *path, int port, int period_seconds, int failures);
Json *pod_scratch_volume(const char *name, const char *medium); /* the medium may be NULL */

/* Environment variables. The kubelet expands $(NAME) in a literal value, but not in a value that comes from a
 * field of the pod or from a Secret. */
Json *pod_variable(const char *name, const char *value);
Json *pod_variable_from(const char *name, const char *field);
Json *pod_variable_from_secret(const char *name, const char *secret, const char *key);

/* A pod's spec with the user's settings, to which the caller adds containers and volumes. Unless the settings
 * say otherwise, the pod prefers other nodes and zones than the pods with the labels in "peers". Those labels
 * may be NULL, and the caller keeps its reference. */
Json *pod_spec_new(const PodSettings *pod, int user, Json *peers);

/* Both take over the caller's references to their Json arguments. */
Json *pod_claim_template(Json *labels, const char *size, const char *class_name);
Json *pod_disruption_budget(Json *metadata, Json *selector, unsigned unavailable);
