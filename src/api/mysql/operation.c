/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/operation.h"

#include "api/field.h"
#include "api/mysql/backup.h"
#include "api/names.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

static const char *const type_names[] = {
    [OPERATION_SWITCHOVER] = "Switchover", [OPERATION_PROMOTE] = "Promote", [OPERATION_REBUILD] = "Rebuild",
    [OPERATION_RESTART] = "Restart",       [OPERATION_VERIFY] = "Verify",   [OPERATION_EXPORT] = "Export",
    [OPERATION_CUTOVER] = "Cutover",       [OPERATION_DEMOTE] = "Demote",
};

static const char *const phase_names[] = {
    [OPERATION_PENDING] = "Pending",
    [OPERATION_RUNNING] = "Running",
    [OPERATION_SUCCEEDED] = "Succeeded",
    [OPERATION_FAILED] = "Failed",
};

static int parse_target(Json *object, OperationSpec *spec, Error *error) {
    _cleanup_free_ char *member_cluster = NULL;
    const char *cluster = NULL, *member = NULL;

    int r = field_string(object, "spec.cluster", &cluster, error);
    if (r < 0)
        return r;
    if (!cluster_name_is_valid(cluster))
        return error_set(error, -EINVAL, "spec.cluster: must be the name of a " KIND_CLUSTER);

    r = field_string(object, "spec.member", &member, error);
    if (r < 0)
        return r;
    if (!member && (spec->type == OPERATION_PROMOTE || spec->type == OPERATION_REBUILD))
        return error_set(error, -EINVAL, "spec.member: %s needs a member", type_names[spec->type]);
    if (member && (operation_runs_job(spec->type) || operation_changes_role(spec->type)))
        return error_set(error, -EINVAL, "spec.member: does not apply to %s", type_names[spec->type]);
    if (member &&
        (member_name_parse(member, &member_cluster, &spec->ordinal) < 0 || !streq(member_cluster, cluster)))
        return error_set(error, -EINVAL, "spec.member: must be a member of %s, such as %s-1", cluster,
                         cluster);

    spec->cluster = xstrdup(cluster);
    spec->member = xstrdup(member);
    return 0;
}

static int parse_accept_data_loss(Json *object, OperationSpec *spec, Error *error) {
    int r = field_bool(object, "spec.acceptDataLoss", &spec->accept_data_loss, error);
    if (r < 0)
        return r;

    if (spec->type == OPERATION_PROMOTE && !spec->accept_data_loss)
        return error_set(error, -EINVAL,
                         "spec.acceptDataLoss: must be true, since Promote can lose acknowledged writes");
    if (spec->type != OPERATION_PROMOTE && spec->type != OPERATION_CUTOVER && spec->accept_data_loss)
        return error_set(error, -EINVAL, "spec.acceptDataLoss: applies only to Promote and Cutover");
    return 0;
}

static int parse_point(Json *object, OperationSpec *spec, Error *error) {
    RestoreSpec point = {};

    int r = field_string(object, "spec.backup", &point.backup, error);
    if (r < 0)
        return r;
    r = field_string(object, "spec.time", &point.time, error);
    if (r < 0)
        return r;
    r = field_string(object, "spec.beforeGTID", &point.before_gtid, error);
    if (r < 0)
        return r;

    if (point.backup && !operation_runs_job(spec->type))
        return error_set(error, -EINVAL, "spec.backup: applies only to Verify and Export");
    if ((point.time || point.before_gtid) && spec->type != OPERATION_EXPORT)
        return error_set(error, -EINVAL, "spec.%s: applies only to Export",
                         point.time ? "time" : "beforeGTID");

    r = restore_point_check(&point, "spec", error);
    if (r < 0)
        return r;

    spec->backup = xstrdup(point.backup);
    spec->time = xstrdup(point.time);
    spec->before_gtid = xstrdup(point.before_gtid);
    return 0;
}

int operation_spec_parse(Json *object, OperationSpec *ret, Error *error) {
    _cleanup_operation_spec_ OperationSpec spec = {};
    int type = -1;

    int r = field_enum(object, "spec.type", type_names, ELEMENTSOF(type_names), &type, error);
    if (r < 0)
        return r;
    if (type < 0)
        return error_set(error, -EINVAL, "spec.type: is required");
    spec.type = (OperationType) type;

    r = parse_target(object, &spec, error);
    if (r < 0)
        return r;
    r = parse_accept_data_loss(object, &spec, error);
    if (r < 0)
        return r;
    r = parse_point(object, &spec, error);
    if (r < 0)
        return r;

    *ret = TAKE_STRUCT(spec);
    return 0;
}

void operation_spec_done(OperationSpec *spec) {
    free(spec->cluster);
    free(spec->member);
    free(spec->backup);
    free(spec->time);
    free(spec->before_gtid);
    *spec = (OperationSpec){};
}

Json *operation_object_new(const char *cluster, OperationType type, const char *member, bool accept_data_loss,
                           const char *requested_by) {
    static const char *const verbs[] = {
        [OPERATION_SWITCHOVER] = "switchover", [OPERATION_PROMOTE] = "promote",
        [OPERATION_REBUILD] = "rebuild",       [OPERATION_RESTART] = "restart",
        [OPERATION_VERIFY] = "verify",         [OPERATION_EXPORT] = "export",
        [OPERATION_CUTOVER] = "cutover",       [OPERATION_DEMOTE] = "demote",
    };
    Json *annotations =
        requested_by ? JSON_OBJECT({ANNOTATION_REQUESTED_BY, json_string(requested_by)}) : NULL;

    return JSON_OBJECT(
        {"apiVersion", json_string(API_GROUP_VERSION)},
        {"kind", json_string(KIND_OPERATION)},
        {"metadata", JSON_OBJECT(
            {"generateName", json_stringf("%s-%s-", cluster, verbs[type])},
            {"labels", JSON_OBJECT({LABEL_CLUSTER, json_string(cluster)})},
            {"annotations", annotations})},
        {"spec", JSON_OBJECT(
            {"cluster", json_string(cluster)},
            {"type", json_string(type_names[type])},
            {"member", json_string(member)},
            {"acceptDataLoss", accept_data_loss ? json_boolean(true) : NULL})});
}

bool operation_object_runs_job(Json *object) {
    int r =
        text_lookup(type_names, ELEMENTSOF(type_names), strempty(json_get_string(object, "spec", "type")));

    return r >= 0 && operation_runs_job((OperationType) r);
}

OperationPhase operation_phase(Json *object) {
    int r = text_lookup(phase_names, ELEMENTSOF(phase_names),
                        strempty(json_get_string(object, "status", "phase")));

    return r < 0 ? OPERATION_PENDING : (OperationPhase) r;
}

const char *operation_type_to_string(OperationType type) {
    return type_names[type];
}

const char *operation_phase_to_string(OperationPhase phase) {
    return phase_names[phase];
}
