/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/backup-object.h"

#include "api/names.h"
#include "lib/base/text.h"

static const char *const phase_names[] = {
    [BACKUP_PENDING] = "Pending",
    [BACKUP_RUNNING] = "Running",
    [BACKUP_SUCCEEDED] = "Succeeded",
    [BACKUP_FAILED] = "Failed",
};

Json *backup_object_new(const char *cluster, const char *requested_by) {
    Json *annotations =
        requested_by ? JSON_OBJECT({ANNOTATION_REQUESTED_BY, json_string(requested_by)}) : NULL;

    return JSON_OBJECT({"apiVersion", json_string(API_GROUP_VERSION)},
                       {"kind", json_string(KIND_BACKUP)},
                       {"metadata", JSON_OBJECT({"generateName", json_stringf("%s-manual-", cluster)},
                                                {"labels", JSON_OBJECT({LABEL_CLUSTER, json_string(cluster)})},
                                                {"annotations", annotations})},
                       {"spec", JSON_OBJECT({"cluster", json_string(cluster)})});
}

BackupPhase backup_phase(Json *object) {
    int r = text_lookup(phase_names, ELEMENTSOF(phase_names),
                        strempty(json_get_string(object, "status", "phase")));

    return r < 0 ? BACKUP_PENDING : (BackupPhase) r;
}

const char *backup_phase_to_string(BackupPhase phase) {
    return phase_names[phase];
}
