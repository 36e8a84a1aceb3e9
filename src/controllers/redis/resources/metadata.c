/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/resources/metadata.h"

#include "api/redis/cluster.h"
#include "controllers/common/pod.h"
#include "lib/base/alloc.h"

Json *redis_selector(const char *cluster) {
    return JSON_OBJECT({LABEL_APP, json_string(cluster)}, {REDIS_LABEL_CLUSTER, json_string(cluster)});
}

Json *redis_labels(const char *cluster) {
    Json *more =
        JSON_OBJECT({LABEL_NAME, json_string("redis")},
                             {LABEL_INSTANCE, json_string(cluster)},
                             {LABEL_MANAGED_BY, json_string(MANAGER_NAME)});

    return fields_merge(redis_selector(cluster), more);
}

Json *redis_metadata(const char *cluster, const char *name) {
    return JSON_OBJECT({"name", json_string(name)}, {"labels", redis_labels(cluster)});
}

Json *redis_child_metadata(const char *cluster, Child child) {
    _cleanup_free_ char *name = child_name(cluster, child);

    return redis_metadata(cluster, name);
}
