/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/webhook/admission.h"

#include "api/apps/application.h"
#include "api/mysql/account.h"
#include "api/mysql/backup.h"
#include "api/mysql/cluster.h"
#include "api/mysql/upgrade-path.h"
#include "api/names.h"
#include "api/redis/cluster.h"
#include "lib/base/base64.h"
#include "lib/base/text.h"
#include "lib/runtime/kind.h"

#define REVIEW_VERSION "admission.k8s.io/v1"
#define REVIEW_KIND "AdmissionReview"

static int check_cluster(Json *object, Error *error) {
    _cleanup_cluster_spec_ ClusterSpec spec = {};

    int r = cluster_spec_parse(object, &spec, error);
    if (r < 0)
        return r;

    r = backup_and_restore_check(object, error);
    if (r < 0)
        return r;

    r = upgrade_path_check(object, spec.version, error);
    return r < 0 ? error_wrap(error, r, "spec.version") : 0;
}

static int check_database(Json *object, Error *error) {
    DatabaseSpec spec;

    return database_spec_parse(object, &spec, error);
}

static int check_user(Json *object, Error *error) {
    _cleanup_user_spec_ UserSpec spec = {};

    return user_spec_parse(object, &spec, error);
}

static int check_redis(Json *object, Error *error) {
    _cleanup_redis_spec_ RedisSpec spec = {};

    return redis_spec_parse(object, &spec, error);
}

static int check_webapp(Json *object, Error *error) {
    WebAppSpec spec;

    return webapp_spec_parse(object, &spec, error);
}

static int check_application(Json *object, Error *error) {
    _cleanup_json_ Json *deployment = NULL;

    return application_spec_parse(object, &deployment, error);
}

typedef struct Admission {
    const char *kind;
    int (*check)(Json *object, Error *error); /* calls the parser that the controller uses */
    Json *(*defaulted)(Json *object);         /* optional: a new spec, with the defaults filled in */
} Admission;

static const Admission admissions[] = {
    {KIND_CLUSTER, check_cluster}, {KIND_DATABASE, check_database},
    {KIND_USER, check_user},       {KIND_REDIS, check_redis},
    {KIND_WEBAPP, check_webapp},   {KIND_APPLICATION, check_application, application_spec_defaulted},
};

/* Returns NULL for a request that is admitted without a check: one that does not change the spec, such as the
 * daemon's own writes. The shipped webhook configurations filter those out with match conditions, but the
 * configurations that OLM generates cannot. */
static const Admission *find_admission(Json *request) {
    Json *object = json_get(request, "object"), *old = json_get(request, "oldObject");

    if (!object || !isempty(json_get_string(request, "subResource")) ||
        (old && json_equal(json_get(old, "spec"), json_get(object, "spec"))))
        return NULL;

    ARRAY_FOREACH (admission, admissions, ELEMENTSOF(admissions))
        if (streq(admission->kind, json_get_string(request, "kind", "kind")))
            return admission;
    return NULL;
}

static void respond_with_defaults(const Admission *admission, Json *request, Json *response) {
    Json *object = json_get(request, "object");
    _cleanup_json_ Json *spec = admission->defaulted ? admission->defaulted(object) : NULL;

    if (!spec || json_equal(spec, json_get(object, "spec")))
        return;

    _cleanup_json_ Json *patch = JSON_ARRAY(patch_step("replace", "/spec", TAKE_PTR(spec)));
    _cleanup_free_ char *text = json_format(patch), *encoded = base64_encode(text, strlen(text));
    json_set(response, "patchType", json_string("JSONPatch"));
    json_set(response, "patch", json_string(encoded));
}

static void respond_with_validation(const Admission *admission, Json *request, Json *response) {
    _cleanup_error_ Error error = {}, old_error = {};
    Json *old = json_get(request, "oldObject");

    int r = admission->check(json_get(request, "object"), &error);
    if (r >= 0)
        return;

    /* If the stored spec has the same mistake, only warn. A mistake that was admitted earlier must not keep
     * anybody from pausing or disabling the resource. */
    const char *message = error_message(&error, r);
    if (old && admission->check(old, &old_error) < 0 && streq(old_error.message, message)) {
        _cleanup_free_ char *warning = text_printable(message);

        return json_set(response, "warnings", JSON_ARRAY(json_string(warning)));
    }

    json_set(response, "allowed", json_boolean(false));
    json_set(response, "status", JSON_OBJECT({"code", json_int(400)}, {"message", json_string(message)}));
}

static Json *answer(Json *review,
                    void (*respond)(const Admission *admission, Json *request, Json *response)) {
    Json *request = json_get(review, "request");
    const char *uid = json_get_string(request, "uid");

    if (!uid || !streq(json_get_string(review, "apiVersion"), REVIEW_VERSION) ||
        !streq(json_get_string(review, "kind"), REVIEW_KIND))
        return NULL;

    Json *response = JSON_OBJECT({"uid", json_string(uid)}, {"allowed", json_boolean(true)});
    const Admission *admission = find_admission(request);
    if (admission)
        respond(admission, request, response);

    return JSON_OBJECT({"apiVersion", json_string(REVIEW_VERSION)},
                       {"kind", json_string(REVIEW_KIND)},
                       {"response", response});
}

Json *admission_default(Json *review) {
    return answer(review, respond_with_defaults);
}

Json *admission_validate(Json *review) {
    return answer(review, respond_with_validation);
}
