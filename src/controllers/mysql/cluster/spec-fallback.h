/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What a cluster's steps (cluster.h) go by while a cluster's spec is refused.
 *
 * A refused spec must neither switch failover off nor change the members, and a daemon that has just started
 * has never seen a valid one. So the fields that control failover are read one by one, and everything else is
 * taken from what the last valid spec left behind: the topology record and the cluster's children. */

#include "api/mysql/cluster.h"

/* It borrows all that it points to. */
typedef struct SpecFallback {
    Json *object;
    const Record *record;
    Json *stateful_set; /* NULL if there is none */
    bool has_archiver;
    unsigned last_replicas; /* of the last valid spec, or 0 if this daemon has seen none */
} SpecFallback;

/* Parses the spec, and also refuses a version to which the data, as the status describes it, cannot be
 * upgraded. */
int spec_accept(Json *object, ClusterSpec *ret, Error *error);

/* A spec with nothing but replicas, durability, the failover fields, stopped and backup_enabled. It owns no
 * memory. Replicas is 0 for a cluster that has never had members. */
ClusterSpec spec_fallback(const SpecFallback *from);
