/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/webhook/admission.h"

#include "api/kind.h"
#include "lib/base/base64.h"
#include "lib/base/text.h"
#include "lib/runtime/kind.h"

#define REVIEW_VERSION "admission.k8s.io/v1"
#define REVIEW_KIND "AdmissionReview"

/* Returns NULL for a request that is admitted without a check: one that does not change the spec, such as the
 * daemon's own writes. The shipped webhook configurations filter those out with match conditions, but the
 * configurations that OLM generates cannot. */
static const ApiKind *find_kind(Json *request) {
    Json *object = json_get(request, "object"), *old = json_get(request, "oldObject");

    if (!object || !isempty(json_get_string(request, "subResource")) ||
        (old && json_equal(json_get(old, "spec"), json_get(object, "spec"))))
        return NULL;

    return api_kind_named(json_get_string(request, "kind", "kind"));
}

static void respond_with_defaults(const ApiKind *kind, Json *request, Json *response) {
    Json *object = json_get(request, "object");
    _cleanup_json_ Json *spec = kind->defaulted ? kind->defaulted(object) : NULL;

    if (!spec || json_equal(spec, json_get(object, "spec")))
        return;

    _cleanup_json_ Json *patch = JSON_ARRAY(patch_step("replace", "/spec", TAKE_PTR(spec)));
    _cleanup_free_ char *text = json_format(patch), *encoded = base64_encode(text, strlen(text));
    json_set(response, "patchType", json_string("JSONPatch"));
    json_set(response, "patch", json_string(encoded));
}

static void respond_with_validation(const ApiKind *kind, Json *request, Json *response) {
    _cleanup_error_ Error error = {}, old_error = {};
    Json *old = json_get(request, "oldObject");

    if (!kind->validate)
        return;

    int r = kind->validate(json_get(request, "object"), &error);
    if (r >= 0)
        return;

    /* If the stored spec has the same mistake, only warn. A mistake that was admitted earlier must not keep
     * anybody from pausing or disabling the resource. */
    const char *message = error_message(&error, r);
    if (old && kind->validate(old, &old_error) < 0 && streq(old_error.message, message)) {
        _cleanup_free_ char *warning = text_printable(message);

        return json_set(response, "warnings", JSON_ARRAY(json_string(warning)));
    }

    json_set(response, "allowed", json_boolean(false));
    json_set(response, "status", JSON_OBJECT({"code", json_int(400)}, {"message", json_string(message)}));
}

static Json *answer(Json *review, void (*respond)(const ApiKind *kind, Json *request, Json *response)) {
    Json *request = json_get(review, "request");
    const char *uid = json_get_string(request, "uid");

    if (!uid || !streq(json_get_string(review, "apiVersion"), REVIEW_VERSION) ||
        !streq(json_get_string(review, "kind"), REVIEW_KIND))
        return NULL;

    Json *response = JSON_OBJECT({"uid", json_string(uid)}, {"allowed", json_boolean(true)});
    const ApiKind *kind = find_kind(request);
    if (kind)
        respond(kind, request, response);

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
