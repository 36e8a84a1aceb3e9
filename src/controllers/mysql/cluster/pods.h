/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What Kubernetes shows of the members: their pods, claims and nodes.
 *
 * A step runs for every report, and parsing the cached pods each time would be too slow. So the Cluster keeps
 * one PodFacts for each member, which is updated when a pod, a claim or a node changes, and which the parts
 * get as a const argument. */

#include "api/mysql/cluster.h"
#include "lib/runtime/runtime.h"

typedef struct PodFacts {
    bool exists;
    char *uid; /* NULL without a pod */
    char *resource_version;
    char *address; /* NULL until the pod has an IP */

    bool ready;
    bool readable; /* as it is labelled for the read-only Service */
    bool deleted;
    bool stuck;           /* cannot be scheduled, or its containers do not start */
    bool sidecar_unready; /* a container of spec.pod keeps the pod from being ready */
    bool other_spec;      /* was made from another spec, apart from mysqld's settings */
    bool other_settings;  /* was made with other settings than the spec has */

    bool cordoned;        /* its node is */
    bool ill_placed;      /* the loss of its node would take failover with it */
    bool has_volume;      /* the member has a bound claim, which may hold data */
    usec_t missing_since; /* on the real-time clock; 0 unless the pod is expected and does not exist */
} PodFacts;

/* Sets all but the last four fields. The pod may be NULL. Without a spec, no pod counts as outdated. */
void pod_facts_update(PodFacts *facts, Json *pod, const ClusterSpec *spec);

/* Reads the facts of every member from the cache. The spec may be NULL. */
void member_pods_update(PodFacts pods[static MEMBERS_MAX], ResourceHandle *handle, const ClusterSpec *spec);
void member_pods_done(PodFacts pods[static MEMBERS_MAX]);

/* Updates missing_since, given that the first so many members should have a pod now. */
void member_pods_expect(PodFacts pods[static MEMBERS_MAX], unsigned count);

bool member_pods_any_running(const PodFacts pods[static MEMBERS_MAX]); /* exists, and is not being deleted */
MemberSet member_pods_readable(const PodFacts pods[static MEMBERS_MAX]);

bool pod_is_ready(Json *pod);
bool pod_is_readable(Json *pod);
bool pod_is_unschedulable(Json *pod);

/* These two take a pod or a pod template. */
const char *pod_spec_hash(Json *pod);
const char *pod_agent_image(Json *pod);

/* The image that keeps mysqld from starting because the pod's node cannot pull it, or NULL. */
const char *pod_missing_image(Json *pod);

/* The container may be an init container. It "fails" if it does not start, or keeps crashing. */
Json *pod_container_state(Json *pod, const char *container);
bool pod_container_fails(Json *pod, const char *container);

/* For a container that is meant to keep running: whether it fails, lacks its image, or has ended. */
bool pod_container_is_down(Json *pod, const char *container);

/* The name of the init container that has failed, and so keeps mysqld from starting, or NULL. */
const char *pod_failing_init_container(Json *pod);

/* The name of a sidecar that is not ready although the container mysql runs, or NULL. */
const char *pod_unready_sidecar(Json *pod);

/* Whether the pod has a node, and still waits for its volumes or its init containers to start mysqld for the
 * first time. */
bool pod_is_initializing(Json *pod);
