/* SPDX-License-Identifier: Apache-2.0 */
/* Gives the input to both webhooks as an AdmissionReview, and so to the parser of every kind's spec. */

#include "api/mysql/operation.h"
#include "cmd/mysqlopd/webhook/admission.h"
#include "fuzz.h"
#include "lib/base/base64.h"
#include "lib/base/text.h"

static void check_validation(Json *review) {
    _cleanup_json_ Json *answer = admission_validate(review);
    Json *response = json_get(answer, "response");

    assert(!answer || streq(json_get_string(response, "uid"), json_get_string(review, "request", "uid")));
    assert(!answer || json_get_bool(response, "allowed") ||
           !isempty(json_get_string(response, "status", "message")));
}

/* The API server may call the mutating webhook a second time, which must then have nothing left to add. */
static void check_defaults(Json *review) {
    _cleanup_json_ Json *answer = admission_default(review);
    _cleanup_free_ char *text = NULL;
    size_t size;

    if (!json_get(answer, "response", "patch"))
        return;
    assert(base64_decode(json_get_string(answer, "response", "patch"), &text, &size) >= 0);

    _cleanup_json_ Json *patch = fuzz_json((const uint8_t *) text, size);
    if (!patch) /* an escape can spell text that is not UTF-8 */
        return;

    json_set(json_get(review, "request", "object"), "spec",
             json_ref(json_get(json_find(patch, "path", "/spec"), "value")));
    _cleanup_json_ Json *second = admission_default(review);
    assert(second && !json_get(second, "response", "patch"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    _cleanup_json_ Json *review = fuzz_json(data, size);
    _cleanup_operation_spec_ OperationSpec operation = {};
    _cleanup_error_ Error error = {};

    /* The one kind with a parser and no webhook. */
    (void) fuzz_accepted(operation_spec_parse(json_get(review, "request", "object"), &operation, &error),
                         &error);
    check_validation(review);
    check_defaults(review);
    return 0;
}
