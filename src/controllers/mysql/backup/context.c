/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/backup/context.h"

#include "controllers/common/mirror.h"
#include "controllers/mysql/resources/children.h"
#include "lib/base/text.h"

const char *backup_source_stored(Json *object) {
    return json_get_string(object, "status", "backup", "sourceID")
               ?: json_get_string(object, "status", "topology", "cluster");
}

BackupContext backup_context(Json *object, Json *pods, const OperatorInfo *operator_info,
                             const ClusterSpec *cluster, const BackupSpec *backup) {
    Json *primary = objects_find(pods, strempty(json_get_string(object, "status", "primary")));
    Json *mysql = json_find(json_get(primary, "spec", "containers"), "name", CONTAINER_MYSQL);

    /* mysqlop-backup comes from the daemon's image, whichever agent the members run. mysqld comes from the
     * primary's image, so that backups use a new version only once the primary has shown that it works. */
    return (BackupContext){
        .namespace = kube_object_namespace(object),
        .name = kube_object_name(object),
        .cluster = cluster,
        .backup = backup,
        .source_id = backup_source_stored(object),
        .record_id = json_get_string(object, "status", "topology", "cluster"),
        .tools_image = operator_info->agent_image,
        .mysql_image = json_get_string(mysql, "image") ?: mirror_image(cluster->image),
    };
}

Json *task_labels(const char *cluster, const char *task) {
    Json *labels = children_labels(cluster);

    json_set(labels, LABEL_APP, NULL); /* with it, the Services and the StatefulSet would select the pod */
    json_set(labels, LABEL_TASK, json_string(task));
    return labels;
}
