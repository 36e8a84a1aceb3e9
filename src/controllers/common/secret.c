/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/common/secret.h"

#include "lib/base/text.h"

int secret_lookup(Plan *plan, const Observation *seen, const char *name, Json **ret, Trouble *trouble) {
    _cleanup_error_ Error error = {};

    int r = plan_lookup(plan, seen, &kind_secret, name, ret, &error);
    if (r < 0)
        trouble_set(trouble, "Forbidden", "mysqlopd cannot read Secret %s: %s", name,
                    error_message(&error, r));
    return r;
}

void secret_note_taken(Trouble *trouble, const char *name, const char *kind) {
    trouble_set(trouble, "NameTaken",
                "Secret %s already exists and does not belong to this %s. Delete it, or choose another name.",
                name, kind);
}

Json *secret_projection(const char *name, const char *const *keys, bool optional) {
    Json *items = keys ? json_new_array() : NULL;

    STRV_FOREACH (key, keys)
        json_append(items, JSON_OBJECT({"key", json_string(*key)}, {"path", json_string(*key)}));
    return JSON_OBJECT({"secret", JSON_OBJECT({"name", json_string(name)},
                                              {"items", items},
                                              {"optional", optional ? json_boolean(true) : NULL})});
}
