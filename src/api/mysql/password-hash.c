/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/password-hash.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include "lib/base/alloc.h"
#include "lib/base/base64.h"
#include "lib/base/text.h"

#define HEX_DIGITS "0123456789ABCDEFabcdef"
#define CRYPT_DIGITS "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

#define SALT_SIZE 20
#define CRYPT_LENGTH 43
#define NATIVE_LENGTH 40
#define ROUNDS_MIN 5000 /* also what sha256_password always uses */
#define MEMO_SIZE_MAX 16

DEFINE_CLEANUP(EVP_MD_CTX *, EVP_MD_CTX_free)

/* It points into the hash. */
typedef struct ParsedHash {
    const char *plugin; /* NULL if the format is not known */
    const char *salt;
    const char *digest;
    unsigned rounds;
} ParsedHash;

static bool consists_of(const char *text, const char *digits, size_t length) {
    return strlen(text) == length && strspn(text, digits) == length;
}

static ParsedHash hash_parse(const char *hash) {
    const char *rest;

    for (const char *p = strempty(hash); *p; p++)
        if ((unsigned char) *p > 127)
            return (ParsedHash){};

    rest = text_skip_prefix(hash, "*");
    if (rest && consists_of(rest, HEX_DIGITS, NATIVE_LENGTH))
        return (ParsedHash){PLUGIN_NATIVE, .digest = rest};

    rest = text_skip_prefix(hash, "$5$");
    if (rest && strlen(rest) > SALT_SIZE && rest[SALT_SIZE] == '$' &&
        consists_of(rest + SALT_SIZE + 1, CRYPT_DIGITS, CRYPT_LENGTH))
        return (ParsedHash){PLUGIN_SHA256, rest, rest + SALT_SIZE + 1, ROUNDS_MIN};

    rest = text_skip_prefix(hash, "$A$");
    if (!rest || strspn(rest, HEX_DIGITS) != 3 || rest[3] != '$')
        return (ParsedHash){};

    unsigned rounds = 1000 * (unsigned) strtoul(rest, NULL, 16);
    const char *salt = rest + 4;
    if (rounds < ROUNDS_MIN || strlen(salt) < SALT_SIZE ||
        !consists_of(salt + SALT_SIZE, CRYPT_DIGITS, CRYPT_LENGTH))
        return (ParsedHash){};
    return (ParsedHash){PLUGIN_CACHING_SHA2, salt, salt + SALT_SIZE, rounds};
}

const char *password_hash_plugin(const char *hash) {
    return hash_parse(hash).plugin;
}

/* OpenSSL fails at these only for lack of memory. */
static void digest_add(EVP_MD_CTX *context, const void *data, size_t size) {
    if (!EVP_DigestUpdate(context, data, size))
        abort();
}

static void digest_take(EVP_MD_CTX *context, uint8_t ret[static SHA256_DIGEST_LENGTH]) {
    if (!EVP_DigestFinal_ex(context, ret, NULL) || !EVP_DigestInit_ex2(context, NULL, NULL))
        abort();
}

/* Adds `size` bytes, for which the digest is repeated as often as it takes. */
static void digest_add_repeated(EVP_MD_CTX *context, const uint8_t *digest, size_t size) {
    for (; size > SHA256_DIGEST_LENGTH; size -= SHA256_DIGEST_LENGTH)
        digest_add(context, digest, SHA256_DIGEST_LENGTH);
    digest_add(context, digest, size);
}

/* This is SHA-crypt. The C library's crypt() cannot be used, since it cuts a salt off after 16 bytes. */
static void sha_crypt(const char *password, const ParsedHash *hash,
                      uint8_t ret[static SHA256_DIGEST_LENGTH]) {
    _cleanup_(EVP_MD_CTX_freep) EVP_MD_CTX *context = alloc_check(EVP_MD_CTX_new());
    uint8_t alternate[SHA256_DIGEST_LENGTH], of_password[SHA256_DIGEST_LENGTH], of_salt[SHA256_DIGEST_LENGTH];
    size_t length = strlen(password);

    if (!EVP_DigestInit_ex2(context, EVP_sha256(), NULL))
        abort();

    digest_add(context, password, length);
    digest_add(context, hash->salt, SALT_SIZE);
    digest_add(context, password, length);
    digest_take(context, alternate);

    digest_add(context, password, length);
    digest_add(context, hash->salt, SALT_SIZE);
    digest_add_repeated(context, alternate, length);
    for (size_t bits = length; bits > 0; bits >>= 1)
        if (bits & 1)
            digest_add(context, alternate, sizeof(alternate));
        else
            digest_add(context, password, length);
    digest_take(context, ret);

    for (size_t i = 0; i < length; i++)
        digest_add(context, password, length);
    digest_take(context, of_password);

    for (unsigned i = 0; i < 16U + ret[0]; i++)
        digest_add(context, hash->salt, SALT_SIZE);
    digest_take(context, of_salt);

    for (unsigned round = 0; round < hash->rounds; round++) {
        bool odd = round & 1;

        digest_add_repeated(context, odd ? of_password : ret, odd ? length : SHA256_DIGEST_LENGTH);
        if (round % 3 != 0)
            digest_add(context, of_salt, SALT_SIZE);
        if (round % 7 != 0)
            digest_add_repeated(context, of_password, length);
        digest_add_repeated(context, odd ? ret : of_password, odd ? SHA256_DIGEST_LENGTH : length);
        digest_take(context, ret);
    }
}

/* SHA-crypt writes the digest's bytes in this order, six bits to a digit, the lowest bits first. */
static void crypt_encode(const uint8_t *digest, char ret[static CRYPT_LENGTH + 1]) {
    static const uint8_t order[SHA256_DIGEST_LENGTH] = {
        20, 10, 0,  11, 1, 21, 2, 22, 12, 23, 13, 3,  14, 4, 24, 5,
        25, 15, 26, 16, 6, 17, 7, 27, 8,  28, 18, 29, 19, 9, 30, 31,
    };
    unsigned bits = 0, count = 0;

    ARRAY_FOREACH (index, order, ELEMENTSOF(order)) {
        bits |= (unsigned) digest[*index] << count;
        for (count += 8; count >= 6; count -= 6, bits >>= 6)
            *ret++ = CRYPT_DIGITS[bits & 63];
    }
    *ret++ = CRYPT_DIGITS[bits];
    *ret = '\0';
}

static bool hash_is_of(const ParsedHash *hash, const char *password) {
    uint8_t digest[SHA256_DIGEST_LENGTH];
    char text[CRYPT_LENGTH + 1];

    if (!hash->plugin)
        return false;

    if (hash->salt) {
        sha_crypt(password, hash, digest);
        crypt_encode(digest, text);
        return streq(text, hash->digest);
    }

    uint8_t once[SHA_DIGEST_LENGTH];
    if (!SHA1((const uint8_t *) password, strlen(password), once) || !SHA1(once, sizeof(once), digest))
        return false;

    _cleanup_free_ char *hex = text_hex(digest, SHA_DIGEST_LENGTH);
    return strcasecmp(hex, hash->digest) == 0;
}

static char *memo_key(const char *hash, const char *password) {
    return xasprintf("%zu %s%s", strlen(hash), hash, password);
}

/* The oldest result makes room. */
static void memo_add(Json *memo, const char *key, bool matches) {
    JSON_OBJECT_FOREACH (result, memo)
        if (json_object_object_length(memo) >= MEMO_SIZE_MAX)
            json_set(memo, result.key, NULL);
    json_set(memo, key, json_boolean(matches));
}

bool password_hash_matches(const char *hash, const char *password, Json *memo) {
    if (!hash || !password)
        return false;

    _cleanup_free_ char *key = memo_key(hash, password);
    if (json_get(memo, key))
        return json_get_bool(memo, key);

    ParsedHash parsed = hash_parse(hash);
    bool matches = hash_is_of(&parsed, password);
    memo_add(memo, key, matches);
    return matches;
}

void password_hash_remember(const char *hash, const char *password, Json *memo) {
    _cleanup_free_ char *key = memo_key(strempty(hash), password);

    memo_add(memo, key, true);
}

/* NULL unless the text is hex, and stands for bytes other than NUL. */
static char *hex_decode(const char *text) {
    size_t size = strlen(text) / 2;

    if (!consists_of(text, HEX_DIGITS, 2 * size))
        return NULL;

    _cleanup_free_ char *bytes = new0(char, size + 1);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char) strtoul((const char[]){text[2 * i], text[2 * i + 1], '\0'}, NULL, 16);
    return strlen(bytes) == size ? TAKE_PTR(bytes) : NULL;
}

int password_hash_from_data(Json *data, const char *key, char **ret, Error *error) {
    _cleanup_free_ char *value = NULL;
    size_t size = 0;

    if (base64_decode(json_get_string(data, key), &value, &size) < 0 || size == 0)
        return error_set(error, -EINVAL, "has no value for the key %s", key);

    /* No hash begins or ends with white space, so what an editor or `echo` has added can go. */
    bool has_nul = strlen(value) != size;
    _cleanup_free_ char *text = text_strip(xstrdup(text_skip_prefix(value, BYTE_ORDER_MARK) ?: value));
    _cleanup_free_ char *hash = hex_decode(text_skip_prefix(text, "0x") ?: text) ?: xstrdup(text);
    if (has_nul || !password_hash_plugin(hash))
        return error_set(error, -EINVAL,
                         "has no password hash of MySQL's under the key %s. Use the output of SELECT "
                         "HEX(authentication_string) FROM mysql.user",
                         key);

    *ret = TAKE_PTR(hash);
    return 0;
}
