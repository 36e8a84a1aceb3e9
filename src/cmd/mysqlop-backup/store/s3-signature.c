/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/store/s3-signature.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <time.h>

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"

#define ALGORITHM "AWS4-HMAC-SHA256"

typedef struct Digest {
    uint8_t bytes[SHA256_DIGEST_LENGTH];
} Digest;

void signature_hash(const void *data, size_t size, char ret[static SIGNATURE_HASH_SIZE]) {
    Digest digest;

    alloc_check(SHA256(data ?: "", size, digest.bytes));
    _cleanup_free_ char *hex = text_hex(digest.bytes, sizeof(digest.bytes));
    memcpy(ret, hex, SIGNATURE_HASH_SIZE);
}

static Digest hmac(const void *key, size_t size, const char *text) {
    Digest digest = {};

    alloc_check(
        HMAC(EVP_sha256(), key, (int) size, (const uint8_t *) text, strlen(text), digest.bytes, NULL));
    return digest;
}

/* Each step's result is the key of the next. All steps but the last derive the signing key. */
static char *sign(const SignatureRequest *request, const char *day, const char *text) {
    _cleanup_free_ char *first_key = xasprintf("AWS4%s", request->secret);
    const char *const *steps = STRV(request->region, "s3", "aws4_request", text);
    Digest digest = hmac(first_key, strlen(first_key), day);

    STRV_FOREACH (step, steps)
        digest = hmac(digest.bytes, sizeof(digest.bytes), *step);
    return text_hex(digest.bytes, sizeof(digest.bytes));
}

/* Compares only the names, so that "a:" comes before "a-b:". */
static int header_compare(const void *left, const void *right) {
    const char *a = *(char *const *) left, *b = *(char *const *) right;
    size_t a_length = strcspn(a, ":"), b_length = strcspn(b, ":");

    return strncmp(a, b, MIN(a_length, b_length)) ?: (int) a_length - (int) b_length;
}

char **signature_headers(const SignatureRequest *request) {
    _cleanup_buffer_ Buffer names = {}, canonical = {};
    char day[sizeof("20130524")], stamp[sizeof("20130524T000000Z")], hash[SIGNATURE_HASH_SIZE];
    char **headers = NULL;
    struct tm utc;

    gmtime_r(&(time_t){(time_t) (request->time / USEC_PER_SEC)}, &utc);
    strftime(day, sizeof(day), "%Y%m%d", &utc);
    strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%SZ", &utc);

    STRV_FOREACH (header, request->headers)
        strv_append(&headers, *header);
    strv_take(&headers, xasprintf("x-amz-content-sha256: %s", request->body_hash));
    strv_take(&headers, xasprintf("x-amz-date: %s", stamp));
    qsort(headers, strv_length(headers), sizeof(char *), header_compare);

    buffer_printf(&canonical, "%s\n%s\n%s\n", request->method, request->path, strempty(request->query));
    STRV_FOREACH (header, headers) {
        int length = (int) strcspn(*header, ":");

        buffer_printf(&canonical, "%.*s:%s\n", length, *header, *header + length + strlen(": "));
        buffer_printf(&names, "%s%.*s", names.size > 0 ? ";" : "", length, *header);
    }
    buffer_printf(&canonical, "\n%s\n%s", names.data, request->body_hash);
    signature_hash(canonical.data, canonical.size, hash);

    _cleanup_free_ char *scope = xasprintf("%s/%s/s3/aws4_request", day, request->region);
    _cleanup_free_ char *text = xasprintf(ALGORITHM "\n%s\n%s\n%s", stamp, scope, hash);
    _cleanup_free_ char *signature = sign(request, day, text);
    strv_take(&headers,
              xasprintf("authorization: " ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=%s",
                        request->key_id, scope, names.data, signature));
    return headers;
}
