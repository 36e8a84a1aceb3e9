/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The pieces that every controller builds its pods from. Each function returns a new reference. */

#include "api/pod.h"

/* Both copy the fields of one object over those of another, which they return. The second takes over the
 * fields. */
Json *fields_overlay(Json *object, Json *fields);
Json *fields_merge(Json *object, Json *fields);

/* Together they pass the restricted level of Pod Security. The user is also the group. */
Json *pod_container_security(void);
Json *pod_security(const PodSettings *pod, int user);

Json *pod_mount(const char *volume, const char *path, bool read_only);
Json *pod_port(const char *name, int number);
Json *pod_scratch_volume(const char *name, const char *medium); /* the medium may be NULL */

/* The kubelet expands $(NAME) in a value, but not in what comes from a field or a Secret. */
Json *pod_variable(const char *name, const char *value);
Json *pod_variable_from(const char *name, const char *field);
Json *pod_variable_from_secret(const char *name, const char *secret, const char *key);

/* A pod's spec with the user's settings, to which the caller adds containers and volumes. Unless the settings
 * say otherwise, it keeps away from pods with the labels in peers, which may be NULL and stays the caller's.
 */
Json *pod_spec_new(const PodSettings *pod, int user, Json *peers);

/* Both take over the Json that they are given. */
Json *pod_claim_template(Json *labels, const char *size, const char *class_name);
Json *pod_disruption_budget(Json *metadata, Json *selector, unsigned unavailable);
