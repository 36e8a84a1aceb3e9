/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/cluster/config.h"

#include "api/mysql/source.h"
#include "api/names.h"
#include "controllers/mysql/bootstrap/init.h"
#include "controllers/mysql/cluster/data-version.h"
#include "controllers/mysql/cluster/spec-fallback.h"
#include "lib/runtime/child.h"

static ClusterSpec read_fallback(ResourceHandle *handle, Json *object, const Record *record,
                                 unsigned last_replicas) {
    const char *name = resource_handle_name(handle);
    _cleanup_free_ char *archiver_name = child_name(name, CHILD_ARCHIVER);
    _cleanup_json_ Json *set = resource_handle_get(handle, &kind_stateful_set, name);
    _cleanup_json_ Json *archiver = resource_handle_get(handle, &kind_deployment, archiver_name);

    /* Members must not purge binlogs that the archive needs merely because the cache is still filling. */
    bool may_archive =
        !resource_handle_synced(handle, &kind_deployment) && json_get(object, "status", "backup", "sourceID");

    return spec_fallback(&(SpecFallback){
        .object = object,
        .record = record,
        .stateful_set = child_is_ours(set, object, LABEL_CLUSTER) ? set : NULL,
        .has_archiver = archiver || may_archive,
        .last_replicas = last_replicas,
    });
}

void cluster_config_update(ClusterConfig *config, ResourceHandle *handle, Json *object,
                           const Record *record) {
    config->deleted = object_is_deleted(object);
    config->paused = cluster_is_paused(object);
    config->has_source = cluster_has_source(object);
    config->version_unknown = data_version_is_unknown(object);
    config->init = init_permission(object, record);

    /* The error is not needed here: cluster_decide() finds it too, and puts it into the status. */
    cluster_spec_done(&config->spec);
    config->spec_refused = spec_accept(object, &config->spec, NULL) < 0;
    if (config->spec_refused)
        config->spec = read_fallback(handle, object, record, config->last_replicas);
    else {
        config->last_replicas = config->spec.replicas;
        config->version_given = json_get(object, "spec", "version");
    }

    /* A daemon that finds the cluster paused has no earlier values to keep. */
    if (!config->paused || config->for_agents.failover_timeout == 0) {
        config->for_agents.durability = config->spec.durability;
        config->for_agents.failover_timeout = config->spec.failover_timeout;
        config->for_agents.generation = (uint64_t) json_get_int(object, "metadata", "generation");
    }
}

void cluster_config_done(ClusterConfig *config) {
    cluster_spec_done(&config->spec);
}
