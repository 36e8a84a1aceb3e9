/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/resources/credentials.h"

#include <openssl/sha.h>

#include "controllers/common/secret.h"
#include "controllers/redis/resources/metadata.h"
#include "lib/base/alloc.h"
#include "lib/base/base64.h"
#include "lib/base/random.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"
#include "protocol/redis.h"

#define RANDOM_BYTES 24

/* An ACL rule accepts this hash in place of the password. So the password needs no quoting, and appears in no
 * file of a pod. */
static char *acl_hash(const char *password, size_t size) {
    unsigned char digest[SHA256_DIGEST_LENGTH];
    _cleanup_free_ char *hex =
        text_hex(SHA256((const unsigned char *) password, size, digest), sizeof(digest));

    return xasprintf("#%s", hex);
}

static char *password_read(Json *data, size_t *ret_size) {
    const char *base64 = json_get_string(data, REDIS_SECRET_KEY_PASSWORD);
    char *password = NULL;

    return isempty(base64) || base64_decode(base64, &password, ret_size) < 0 ? NULL : password;
}

/* The token goes into redis.conf unquoted, so only the form that we generate is accepted. */
static char *token_read(Json *secret) {
    _cleanup_free_ char *token = NULL;

    if (base64_decode(json_get_string(secret, "data", SECRET_KEY_TOKEN), &token, NULL) < 0 ||
        strlen(token) != (size_t) 2 * RANDOM_BYTES || token[strspn(token, "0123456789abcdef")])
        return NULL;
    return TAKE_PTR(token);
}

Json *redis_internal_secret(const Observation *seen) {
    _cleanup_free_ char *name = child_name(kube_object_name(seen->object), CHILD_SECRET_INTERNAL);
    Json *secret = observation_get(seen, &kind_secret, name);

    return child_is_ours(secret, seen->object, REDIS_LABEL_CLUSTER) ? secret : NULL;
}

void redis_credentials_read(const Observation *seen, RedisDecisionInput *input) {
    Json *secret = redis_internal_secret(seen);

    input->password = password_read(json_get(secret, "data"), &input->password_size);
    input->token = input->password ? token_read(secret) : NULL;
    if (!input->token)
        return;

    input->password_hash = acl_hash(input->password, input->password_size);
    input->token_hash = acl_hash(input->token, strlen(input->token));
}

/* The default account accepts the token too, so that redis-cli in a member's pod needs no options. */
static void internal_fill(Json *data, const char *token) {
    size_t size = 0;
    _cleanup_free_ char *password = password_read(data, &size);
    _cleanup_free_ char *password_hash = acl_hash(password, size),
                        *token_hash = acl_hash(token, strlen(token));
    _cleanup_free_ char *accounts = xasprintf("user default on %s %s ~* &* +@all\n"
                                              "user " REDIS_ADMIN " on %s ~* &* +@all\n"
                                              "masterauth %s\n",
                                              password_hash, token_hash, token_hash, token);

    json_set(data, SECRET_KEY_TOKEN, base64_to_json(token));
    json_set(data, SECRET_KEY_ACCOUNTS, base64_to_json(accounts));
}

static int generate_token(Json *cluster, Json *secret, Error *error) {
    _cleanup_free_ char *token = random_hex(RANDOM_BYTES);

    internal_fill(json_get(secret, "data"), token);
    return 0;
}

static int generate_password(Json *cluster, Json *secret, Error *error) {
    _cleanup_free_ char *password = random_hex(RANDOM_BYTES);

    json_set(json_get(secret, "data"), REDIS_SECRET_KEY_PASSWORD, base64_to_json(password));
    return 0;
}

static Json *secret_new(const Observation *seen, Child child, Json *password) {
    return JSON_OBJECT({"metadata", redis_child_metadata(kube_object_name(seen->object), child)},
                       {"data", JSON_OBJECT({REDIS_SECRET_KEY_PASSWORD, json_ref(password)})});
}

static Json *password_of(Json *secret) {
    size_t size = 0;
    _cleanup_free_ char *password = password_read(json_get(secret, "data"), &size);

    return size > 0 ? json_get(secret, "data", REDIS_SECRET_KEY_PASSWORD) : NULL;
}

static int secret_find(const Observation *seen, Child child, Plan *plan, Json **ret, Trouble *trouble) {
    _cleanup_free_ char *name = child_name(kube_object_name(seen->object), child);

    return secret_lookup(plan, seen, name, ret, trouble);
}

bool redis_credentials_plan(const Observation *seen, Plan *plan, Trouble *trouble) {
    Json *secret = NULL, *internal = NULL;

    /* Both lookups are made even if the first fails, so that the runtime fetches them together. */
    int r = secret_find(seen, CHILD_SECRET, plan, &secret, trouble);
    int r_internal = secret_find(seen, CHILD_SECRET_INTERNAL, plan, &internal, trouble);
    if (r < 0 || r_internal < 0)
        return false;

    if (internal && !child_is_ours(internal, seen->object, REDIS_LABEL_CLUSTER)) {
        secret_note_taken(trouble, kube_object_name(internal), KIND_REDIS);
        return false;
    }

    Json *password = password_of(secret) ?: password_of(internal);
    if (!secret)
        plan_child(plan, (DesiredChild){&kind_secret, secret_new(seen, CHILD_SECRET, password),
                                        .outlives = true, .generate = password ? NULL : generate_password});
    else if (!password_of(secret))
        trouble_set(trouble, "SecretInvalid",
                    "Secret %s has no value for the key " REDIS_SECRET_KEY_PASSWORD ".",
                    kube_object_name(secret));
    if (!password)
        return false;

    _cleanup_free_ char *token = token_read(internal);
    if (internal && !token) {
        /* The next pass creates the Secret again, with a new token. */
        plan_remove(plan, &kind_secret, internal, false);
        return false;
    }

    Json *wanted = secret_new(seen, CHILD_SECRET_INTERNAL, password);
    if (token)
        internal_fill(json_get(wanted, "data"), token);
    plan_child(plan, (DesiredChild){&kind_secret, wanted, .generate = token ? NULL : generate_token});
    return token;
}
