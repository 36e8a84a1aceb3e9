/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/resources/credentials.h"

#include "api/mysql/account.h"
#include "api/mysql/connection.h"
#include "controllers/common/secret.h"
#include "controllers/mysql/resources/certificates.h"
#include "controllers/mysql/resources/children.h"
#include "lib/base/random.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"

static Json *data_with_random(Json *secret, const char *key, size_t bytes) {
    _cleanup_free_ char *text = random_hex(bytes);
    Json *data = json_new_object();

    credential_set(data, key, text);
    json_set(secret, "data", data);
    return data;
}

/* The password has 32 characters, the most that some of MySQL's own commands take. */
static int generate_root(Json *cluster, Json *secret, Error *error) {
    data_with_random(secret, SECRET_KEY_ROOT_PASSWORD, 16);
    return 0;
}

static int generate_internal(Json *cluster, Json *secret, Error *error) {
    return certificates_generate(cluster, data_with_random(secret, SECRET_KEY_REPLICATION, 32), error);
}

static const struct {
    Child child;
    const char *const *keys;
    int (*generate)(Json *cluster, Json *secret, Error *error);
    const char *const *optional_keys;
} credentials[CREDENTIAL_COUNT] = {
    [CREDENTIAL_ROOT] = {CHILD_SECRET, STRV(SECRET_KEY_ROOT_PASSWORD), generate_root},
    [CREDENTIAL_INTERNAL] = {CHILD_SECRET_INTERNAL, STRV(SECRET_KEYS_OF_MEMBERS, SECRET_KEY_CA_KEY),
                             generate_internal,
                             STRV(SECRET_KEYS_OF_USER, SECRET_KEY_SERVER_CA, SECRET_KEY_DOMAIN,
                                  CONNECTION_KEY_PUBLIC_KEY)},
};

char *credential_name(const char *cluster, Credential credential) {
    return child_name(cluster, credentials[credential].child);
}

static const char *missing_key(Json *secret, Credential credential) {
    STRV_FOREACH (key, credentials[credential].keys)
        if (isempty(json_get_string(secret, "data", *key)))
            return *key;
    return NULL;
}

Json *credential_data(Json *secret, Credential credential) {
    if (missing_key(secret, credential))
        return NULL;

    Json *data = json_new_object();
    STRV_FOREACH (key, credentials[credential].keys)
        json_set(data, *key, json_ref(json_get(secret, "data", *key)));
    STRV_FOREACH (key, credentials[credential].optional_keys)
        json_set(data, *key, json_ref(json_get(secret, "data", *key)));
    return data;
}

bool cluster_has_data(Json *cluster, Json *claims) {
    JSON_ARRAY_FOREACH (claim, claims)
        if (!object_is_deleted(claim) && !json_get(claim, "metadata", "labels", LABEL_TASK))
            return true;
    return json_get(cluster, "status", "topology");
}

/* The internal Secret notes the members' version, for a later cluster over the same volumes. Until this
 * cluster has a record, the Secret keeps the version that it has, for data_version_find() to read. */
static Json *version_annotation(const Observation *seen) {
    _cleanup_free_ char *name = credential_name(kube_object_name(seen->object), CREDENTIAL_INTERNAL);
    Json *status = json_get(seen->object, "status"), *secret = observation_get(seen, &kind_secret, name);
    Json *version = json_get(secret, "metadata", "annotations", ANNOTATION_VERSION);

    if (json_get(status, "topology"))
        version = json_get(status, "upgradingTo") ?: json_get(status, "version") ?: version;
    return version ? JSON_OBJECT({ANNOTATION_VERSION, json_ref(version)}) : NULL;
}

/* If the data is NULL, the runtime generates it when it creates the Secret. */
static void plan_secret(const Observation *seen, Plan *plan, Credential credential, Json *data) {
    Json *annotations = credential == CREDENTIAL_INTERNAL ? version_annotation(seen) : NULL;
    Json *metadata =
        children_metadata(kube_object_name(seen->object), credentials[credential].child, annotations);
    Json *secret = JSON_OBJECT({"metadata", metadata}, {"data", json_ref(data)});

    plan_child(plan, (DesiredChild){&kind_secret, secret, .outlives = true,
                                    .generate = data ? NULL : credentials[credential].generate});
}

/* New keys are random, so this is the one part of a decision that gives another result each time. That is
 * harmless, since the next decision sees what this one has written. Returns whether the Secret already has
 * the certificate that clients are to get. */
static bool plan_internal(const Observation *seen, Json *present, const MemberFacts *facts, Plan *plan,
                          Trouble *trouble) {
    _cleanup_json_ Json *data = json_copy(present);

    /* This fails only for a CA that cannot be used, which Credentials.authority_error reports already. */
    (void) certificates_renew(seen->object, facts->dns_domain, seen->now, data, NULL);
    bool has_user_certificate = certificates_follow_user(seen, data, plan, trouble);

    if (facts->public_key)
        credential_set(data, CONNECTION_KEY_PUBLIC_KEY, *facts->public_key ? facts->public_key : NULL);

    plan_secret(seen, plan, CREDENTIAL_INTERNAL, data);
    return !has_user_certificate || json_get(present, SECRET_KEY_SERVER_CERTIFICATE);
}

static bool check_root(const char *name, Json *data, Trouble *trouble) {
    _cleanup_free_ char *password = NULL;
    _cleanup_error_ Error error = {};

    if (password_from_data(data, SECRET_KEY_ROOT_PASSWORD, &password, &error) < 0)
        trouble_set(trouble, "SecretInvalid", "Secret %s %s.", name, error.message);
    return password;
}

/* For a Secret that is absent or incomplete, and that cannot be put back from memory. */
static void plan_unusable(const Observation *seen, Credential credential, const char *name, Json *secret,
                          Plan *plan, Trouble *trouble) {
    if (secret && credential == CREDENTIAL_INTERNAL && !child_is_ours(secret, seen->object, LABEL_CLUSTER))
        secret_note_taken(trouble, name, KIND_CLUSTER);
    else if (secret)
        trouble_set(trouble, "SecretInvalid", "Secret %s has no value for the key %s.", name,
                    missing_key(secret, credential));
    else if (cluster_has_data(seen->object, observation_list(seen, &kind_claim)))
        trouble_set(trouble, "SecretMissing",
                    "Secret %s is gone, and a new one would not fit the existing data. Restore it, or to "
                    "start afresh delete the cluster and its volume claims.",
                    name);
    else
        plan_secret(seen, plan, credential, NULL);
}

/* Returns whether the Secret is there for pods to mount. */
static bool credential_plan(const Observation *seen, Credential credential, Json *remembered,
                            const MemberFacts *facts, Plan *plan, Trouble *trouble) {
    _cleanup_free_ char *name = credential_name(kube_object_name(seen->object), credential);
    Json *secret = NULL;

    if (secret_lookup(plan, seen, name, &secret, trouble) < 0)
        return false;

    /* A Secret that the user has made is used if it is complete, and is never written. */
    _cleanup_json_ Json *data = credential_data(secret, credential);
    bool made_by_user = secret && !child_is_ours(secret, seen->object, LABEL_CLUSTER);
    Json *wanted = made_by_user ? NULL : remembered ?: data;

    if (!wanted && !data) {
        plan_unusable(seen, credential, name, secret, plan, trouble);
        return false;
    }

    if (credential == CREDENTIAL_INTERNAL) {
        if (wanted && !plan_internal(seen, wanted, facts, plan, trouble))
            return false;
        return data;
    }

    if (wanted)
        plan_secret(seen, plan, credential, wanted);
    return data && check_root(name, data, trouble);
}

bool credential_may_change(Credential credential, Json *old, Json *current) {
    return credential == CREDENTIAL_ROOT || certificates_continue(old, current);
}

bool credentials_plan(const Observation *seen, const Credentials *remembered, const MemberFacts *facts,
                      Plan *plan, Trouble *trouble) {
    bool all_there = true;

    for (Credential credential = 0; credential < CREDENTIAL_COUNT; credential++)
        if (!credential_plan(seen, credential, remembered->data[credential], facts, plan, trouble))
            all_there = false;
    return all_there;
}

void credentials_plan_unchanged(const Observation *seen, const Credentials *remembered, Plan *plan,
                                Trouble *trouble) {
    for (Credential credential = 0; credential < CREDENTIAL_COUNT; credential++) {
        _cleanup_free_ char *name = credential_name(kube_object_name(seen->object), credential);
        Json *secret = NULL;

        /* A Secret that the user has made has no label, so it is in the cache only while it is looked up. */
        if (secret_lookup(plan, seen, name, &secret, trouble) < 0)
            continue;
        if (!secret && remembered->data[credential])
            plan_secret(seen, plan, credential, remembered->data[credential]);
    }
}
