/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/resources/secret-data.h"

#include "lib/base/base64.h"
#include "lib/base/text.h"

char *credential_text(Json *data, const char *key) {
    char *text = NULL;

    if (base64_decode(strempty(json_get_string(data, key)), &text, NULL) < 0)
        return NULL;
    return text;
}

void credential_set(Json *data, const char *key, const char *text) {
    json_set(data, key, base64_to_json(text));
}
