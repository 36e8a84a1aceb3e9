/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/cluster/spec-fallback.h"

#include "api/mysql/upgrade-path.h"

int spec_accept(Json *object, ClusterSpec *ret, Error *error) {
    _cleanup_cluster_spec_ ClusterSpec spec = {};

    int r = cluster_spec_parse(object, &spec, error);
    if (r < 0)
        return r;

    r = upgrade_path_check(object, spec.version, error);
    if (r < 0)
        return r;

    *ret = TAKE_STRUCT(spec);
    return 0;
}

/* The StatefulSet is ahead of the record while members join, and has no pods while the cluster is stopped. */
static unsigned present_size(const SpecFallback *from) {
    int64_t pods = json_get_int(from->stateful_set, "spec", "replicas");
    unsigned size = (unsigned) MIN(MAX(pods, 0), MEMBERS_MAX);

    MEMBER_FOREACH (m, record_members(from->record))
        size = MAX(size, (unsigned) m + 1);
    return size;
}

ClusterSpec spec_fallback(const SpecFallback *from) {
    ClusterSpec spec = {
        .replicas = from->last_replicas ?: present_size(from),
        .stopped = from->stateful_set && json_get_int(from->stateful_set, "spec", "replicas") == 0,
        .backup_enabled = from->has_archiver,
    };

    cluster_spec_salvage_failover(from->object, &spec);
    return spec;
}
