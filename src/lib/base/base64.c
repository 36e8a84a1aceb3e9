/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/base64.h"

#include <limits.h>
#include <openssl/evp.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define ALPHABET "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

char *base64_encode(const void *data, size_t size) {
    assert(size < INT_MAX / 2);

    char *text = new0(char, (size + 2) / 3 * 4 + 1);
    EVP_EncodeBlock((unsigned char *) text, data, (int) size);
    return text;
}

Json *base64_to_json(const char *text) {
    _cleanup_free_ char *base64 = text ? base64_encode(text, strlen(text)) : NULL;

    return json_string(base64);
}

int base64_decode(const char *text, char **ret, size_t *ret_size) {
    size_t length = 0;

    if (!text || strlen(text) >= INT_MAX)
        return -EINVAL;

    _cleanup_free_ char *packed = new0(char, strlen(text) + 1);
    for (; *text; text++)
        if (!strchr(" \t\r\n", *text))
            packed[length++] = *text;

    /* OpenSSL accepts padding in any position and counts it as data, so the padding is checked here. */
    const char *padding = packed + strspn(packed, ALPHABET);
    if (length % 4 != 0 || !strv_contains(STRV("", "=", "=="), padding))
        return -EINVAL;

    _cleanup_free_ char *data = new0(char, length / 4 * 3 + 1);
    if (EVP_DecodeBlock((unsigned char *) data, (const unsigned char *) packed, (int) length) < 0)
        return -EINVAL;

    size_t size = length / 4 * 3 - strlen(padding);
    data[size] = 0;
    *ret = TAKE_PTR(data);
    if (ret_size)
        *ret_size = size;
    return 0;
}
