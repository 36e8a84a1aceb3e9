/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/format/layout.h"

#include <inttypes.h>
#include <openssl/sha.h>

#include "cmd/mysqlop-backup/failure.h"
#include "lib/base/alloc.h"
#include "lib/base/json-cost.h"
#include "lib/base/text.h"
#include "topology/record.h"

#define NAME_LENGTH_MAX 253
#define KEY_LENGTH_MAX 600

/* The checksum is of the content's exact bytes, so they are found by position and not by parsing. */
#define SEAL_OPEN "{\"sha256\": \""
#define SEAL_MIDDLE "\", \"content\": "
#define SEAL_CLOSE "}\n"
#define SEAL_HEAD_SIZE (sizeof(SEAL_OPEN SEAL_MIDDLE) - 1 + DIGEST_SIZE - 1)

bool source_id_is_valid(const char *s) {
    return strlen(s) == VOLUME_ID_SIZE - 1 && !s[strspn(s, "0123456789abcdef")];
}

static size_t name_length(const char *s) {
    size_t length = strspn(s, "abcdefghijklmnopqrstuvwxyz0123456789.-");

    return *s == '.' || length > NAME_LENGTH_MAX ? 0 : length;
}

bool name_is_valid(const char *s) {
    return !isempty(s) && !s[name_length(s)];
}

bool key_is_valid(const char *s) {
    if (!s || strlen(s) > KEY_LENGTH_MAX)
        return false;
    while (name_length(s) > 0 && s[name_length(s)] == '/')
        s += name_length(s) + 1;
    return name_is_valid(s);
}

static char *seal_head(const char *content, size_t size) {
    uint8_t digest[SHA256_DIGEST_LENGTH];

    alloc_check(SHA256((const uint8_t *) content, size, digest));
    _cleanup_free_ char *hex = text_hex(digest, sizeof(digest));
    return xasprintf(SEAL_OPEN "%s" SEAL_MIDDLE, hex);
}

char *document_seal(Json *content) {
    json_set(content, "version", json_int(LAYOUT_VERSION));
    _cleanup_free_ char *text = json_format(content);
    _cleanup_free_ char *head = seal_head(text, strlen(text));

    json_unref(content);
    return xasprintf("%s%s" SEAL_CLOSE, head, text);
}

int document_open(const char *text, size_t size, Json **ret, Error *error) {
    _cleanup_json_ Json *json = NULL;

    if (size <= SEAL_HEAD_SIZE + strlen(SEAL_CLOSE))
        return error_set(error, FAILURE_DAMAGED, "it is cut short");

    const char *content = text + SEAL_HEAD_SIZE;
    size_t content_size = size - SEAL_HEAD_SIZE - strlen(SEAL_CLOSE);
    _cleanup_free_ char *head = seal_head(content, content_size);
    if (memcmp(text, head, SEAL_HEAD_SIZE) != 0 ||
        memcmp(content + content_size, SEAL_CLOSE, strlen(SEAL_CLOSE)) != 0)
        return error_set(error, FAILURE_DAMAGED, "its checksum is wrong");
    if (json_parse_within(content, content_size, JSON_COST_OF_DOCUMENT, &json, NULL) < 0 ||
        json_get_int(json, "version") < 1)
        return error_set(error, FAILURE_DAMAGED, "it is not JSON with a version");
    if (json_get_int(json, "version") > LAYOUT_VERSION)
        return error_set(error, -EPROTONOSUPPORT,
                         "its format is version %" PRIi64 ", and this release reads %d",
                         json_get_int(json, "version"), LAYOUT_VERSION);

    *ret = TAKE_PTR(json);
    return 0;
}

Json *time_to_json(usec_t time) {
    _cleanup_free_ char *text = timestamp_format(time, true);

    return json_string(text);
}

Json *gtids_to_json(const GtidSet *set) {
    _cleanup_free_ char *text = gtid_set_format(set);

    return json_string(text);
}

bool time_from_json(Json *json, usec_t *ret) {
    return timestamp_parse(json_as_string(json), ret) >= 0;
}

bool gtids_from_json(Json *json, GtidSet *ret) {
    return json_as_string(json) && gtid_set_parse(json_as_string(json), ret) >= 0;
}

bool count_from_json(Json *json, uint64_t *ret) {
    int64_t number = json_as_int(json, -1);

    *ret = (uint64_t) MAX(number, 0);
    return number >= 0 && number < INT64_MAX / 2;
}
