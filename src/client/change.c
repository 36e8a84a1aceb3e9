/* SPDX-License-Identifier: Apache-2.0 */
#include "client/change.h"

#include "api/kind.h"
#include "api/mysql/backup-object.h"
#include "api/mysql/operation.h"
#include "api/names.h"
#include "client/view.h"
#include "lib/base/text.h"

/* A change is the user's and not the controller's, even when the daemon sends it for a D-Bus client. */
#define USER_FIELD_MANAGER "mysqlopctl"

#define ANNOTATION_RECONCILE API_GROUP "/reconcile"

int change_check_member(Json *view, const char *member, Error *error) {
    _cleanup_free_ char *owner = NULL;
    const char *name = json_get_string(view, "name");
    unsigned ordinal;

    if (member_name_parse(member, &owner, &ordinal) >= 0 && streq(owner, name) &&
        (ordinal < json_get_int(view, "replicas") || json_find(json_get(view, "members"), "name", member)))
        return 0;
    return error_set(error, -ENXIO, "%s has no member \"%s\"", name, member);
}

static int operation_body(const Change *change, Json *cluster, const char *requested_by, Json **ret,
                          Error *error) {
    static const OperationType types[] = {
        [CHANGE_SWITCHOVER] = OPERATION_SWITCHOVER, [CHANGE_PROMOTE] = OPERATION_PROMOTE,
        [CHANGE_REBUILD] = OPERATION_REBUILD,       [CHANGE_RESTART] = OPERATION_RESTART,
        [CHANGE_VERIFY] = OPERATION_VERIFY,         [CHANGE_CUTOVER] = OPERATION_CUTOVER,
        [CHANGE_DEMOTE] = OPERATION_DEMOTE,
    };
    _cleanup_operation_spec_ OperationSpec spec = {};
    const char *member = isempty(change->member) ? NULL : change->member;

    if (member) {
        _cleanup_json_ Json *view = cluster_view_new(cluster, NULL);

        int r = change_check_member(view, member, error);
        if (r < 0)
            return r;
    }

    _cleanup_json_ Json *body = operation_object_new(kube_object_name(cluster), types[change->type], member,
                                                     change->accept_data_loss, requested_by);
    if (!isempty(change->backup))
        json_set(json_get(body, "spec"), "backup", json_string(change->backup));

    int r = operation_spec_parse(body, &spec, error);
    if (r < 0)
        return r;

    *ret = TAKE_PTR(body);
    return 0;
}

static int pause_body(bool pause, Json *cluster, Json **ret, Error *error) {
    if (!pause && json_get_bool(cluster, "spec", "paused"))
        return error_set(error, -EBUSY, "%s is paused by spec.paused: remove that from its manifest",
                         kube_object_name(cluster));

    /* A merge patch removes a key by setting it to null. JSON_OBJECT() and json_set() would drop a null. */
    Json *annotations = json_new_object();
    json_object_object_add(annotations, ANNOTATION_PAUSED, pause ? json_string("true") : NULL);

    *ret = JSON_OBJECT({"metadata", JSON_OBJECT({"annotations", annotations})});
    return 0;
}

static Json *spec_patch(const char *key, Json *value) {
    Json *spec = json_new_object();

    json_object_object_add(spec, key, value);
    return JSON_OBJECT({"spec", spec});
}

/* Any change to a resource makes the daemon reconcile it. A timestamp in an annotation is such a change, and
 * reaches the leading daemon on whichever host that runs. */
static Json *reconcile_body(void) {
    _cleanup_free_ char *now = timestamp_format(clock_realtime(), true);

    return JSON_OBJECT(
        {"metadata", JSON_OBJECT({"annotations", JSON_OBJECT({ANNOTATION_RECONCILE, json_string(now)})})});
}

static int check_scale(const ApiKind *kind, unsigned replicas, Error *error) {
    const char *name = kind->resource.kind;

    if (kind->replicas_max == 0)
        return error_set(error, -EOPNOTSUPP, "the kind %s cannot be scaled", name);
    if (replicas < 1 || replicas > kind->replicas_max)
        return error_set(error, -EINVAL, "a %s has from 1 to %u replicas", name, kind->replicas_max);
    return 0;
}

int change_check_kind(Json *view, const Change *change, Error *error) {
    const ApiKind *kind = api_kind_of(view);
    const char *name = kind->resource.kind;

    switch (change->type) {
    case CHANGE_SCALE:
        return check_scale(kind, change->replicas, error);
    case CHANGE_RECONCILE:
        if (kind->no_reconcile)
            return error_set(error, -EOPNOTSUPP,
                             "the daemon may not change a %s: reconcile its cluster instead", name);
        return 0;
    default:
        if (!api_kind_is_cluster(kind))
            return error_set(error, -EOPNOTSUPP, "that works only on a " KIND_CLUSTER ", not on a %s", name);
        return 0;
    }
}

static int change_body(const Change *change, Json *object, const char *requested_by, Json **ret,
                       Error *error) {
    switch (change->type) {
    case CHANGE_PAUSE:
    case CHANGE_RESUME:
        return pause_body(change->type == CHANGE_PAUSE, object, ret, error);
    case CHANGE_SCALE:
        if (json_get(object, "spec", "autoscaling"))
            return error_set(error, -EBUSY, "%s is sized by spec.autoscaling: change that in its manifest",
                             kube_object_name(object));
        *ret = spec_patch("replicas", json_int(change->replicas));
        return 0;
    case CHANGE_STOP:
    case CHANGE_START:
        *ret = spec_patch("stopped", change->type == CHANGE_STOP ? json_boolean(true) : NULL);
        return 0;
    case CHANGE_RECONCILE:
        *ret = reconcile_body();
        return 0;
    case CHANGE_BACKUP:
        *ret = backup_object_new(kube_object_name(object), requested_by);
        return 0;
    default:
        return operation_body(change, object, requested_by, ret, error);
    }
}

int change_prepare(const Change *change, Json *object, const char *requested_by, KubeCall *ret,
                   Error *error) {
    bool creates = change_creates(change->type);
    Json *body = NULL;

    int r = change_check_kind(object, change, error);
    if (r < 0)
        return r;

    r = change_body(change, object, requested_by, &body, error);
    if (r < 0)
        return r;

    *ret = (KubeCall){
        .verb = creates ? KUBE_CREATE : KUBE_MERGE_PATCH,
        .resource = &api_kind_of(creates ? body : object)->resource,
        .namespace = kube_object_namespace(object),
        .name = creates ? NULL : kube_object_name(object),
        .body = body,
        .field_manager = USER_FIELD_MANAGER,
    };
    return 0;
}
