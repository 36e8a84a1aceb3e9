/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/runtime/compare.h"

#include <inttypes.h>

#include "lib/base/quantity.h"
#include "lib/base/text.h"

/* Maps that must have exactly the desired keys, since a further key changes what they select. */
static const char *const closed_maps[] = {"selector", "matchLabels", "nodeSelector", NULL};

/* Maps of quantities, which the API server normalises: 0.5 to 500m, and 1024Mi to 1Gi. */
static const char *const quantity_maps[] = {"requests", "limits", NULL};

/* Booleans that the API server omits when they are false. For most others, absent and false differ. */
static const char *const plain_flags[] = {"publishNotReadyAddresses", "readOnly", NULL};

static size_t field_count(Json *object) {
    return json_object_is_type(object, json_type_object) ? (size_t) json_object_object_length(object) : 0;
}

static bool quantities_equal(Json *a, Json *b) {
    uint64_t x = 0, y = 0;

    return a && b && quantity_parse_milli(json_object_get_string(a), &x) >= 0 &&
           quantity_parse_milli(json_object_get_string(b), &y) >= 0 && x == y;
}

static bool covers(const char *key, Json *live, Json *wanted);

static bool covers_object(const char *key, Json *live, Json *wanted) {
    if (strv_contains(closed_maps, key) && field_count(live) != field_count(wanted))
        return false;

    JSON_OBJECT_FOREACH (field, wanted) {
        Json *value = json_get(live, field.key);

        if (!covers(field.key, value, field.value) &&
            !(strv_contains(quantity_maps, key) && quantities_equal(value, field.value)))
            return false;
    }
    return true;
}

static bool covers_array(Json *live, Json *wanted) {
    if (json_length(live) != json_length(wanted))
        return false;

    for (size_t i = 0; i < json_length(wanted); i++)
        if (!covers("", json_object_array_get_idx(live, i), json_object_array_get_idx(wanted, i)))
            return false;
    return true;
}

static bool covers(const char *key, Json *live, Json *wanted) {
    switch (json_object_get_type(wanted)) {
    case json_type_object:
        return covers_object(key, live, wanted);
    case json_type_array:
        return covers_array(live, wanted);
    case json_type_string:
        return streq(strempty(json_as_string(live)), json_as_string(wanted));
    case json_type_boolean:
        if (!live && strv_contains(plain_flags, key))
            return !json_as_bool(wanted, false);
        return json_equal(live, wanted);
    default:
        return json_equal(live, wanted);
    }
}

bool compare_covers(Json *live, Json *wanted) {
    return covers("", live, wanted);
}

/* FNV-1a, then a finaliser, so that sums of digests collide no more than digests do. */
static uint64_t mix(uint64_t digest, const char *text) {
    for (digest ^= UINT64_C(0xcbf29ce484222325); *text; text++)
        digest = (digest ^ (unsigned char) *text) * UINT64_C(0x100000001b3);

    digest = (digest ^ digest >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return digest ^ digest >> 32;
}

static uint64_t digest_of(Json *json, bool with_values) {
    uint64_t digest = 0;

    switch (json_object_get_type(json)) {
    case json_type_null:
        return 0;
    case json_type_object:
        JSON_OBJECT_FOREACH (field, json)
            digest += mix(digest_of(field.value, with_values), field.key);
        return mix(digest, "{");
    case json_type_array:
        JSON_ARRAY_FOREACH (item, json)
            digest = mix(digest, ",") + digest_of(item, with_values);
        return mix(digest, "[");
    default:
        return mix(0, with_values ? json_object_get_string(json) : "");
    }
}

uint64_t compare_digest(Json *json) {
    return digest_of(json, true);
}

uint64_t compare_shape(Json *json) {
    return digest_of(json, false);
}

Json *digest_to_json(uint64_t digest) {
    return json_stringf("%016" PRIx64, digest);
}
