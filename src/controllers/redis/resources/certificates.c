/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/resources/certificates.h"

#include "controllers/common/secret.h"
#include "controllers/redis/resources/inventory.h"
#include "controllers/redis/resources/metadata.h"
#include "lib/base/alloc.h"
#include "lib/base/base64.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"
#include "protocol/redis.h"

#define KEY_CA_KEY "ca.key" /* never mounted */

/* The certificates last so long that no cluster depends on a daemon being there to renew them. */
#define LIFETIME (20 * 365 * USEC_PER_DAY)

#define CONFIG_REQUIRED "tls-cluster yes\ntls-replication yes\n"

/* For a cluster that has yet to switch to TLS. redis_step_enable_tls() explains the port. */
#define CONFIG_NOT_YET "cluster-announce-tls-port " REDIS_PORT_TEXT "\n"

char *redis_tls_secret_name(const char *cluster) {
    return xasprintf("%s-internal-tls", cluster);
}

Json *redis_tls_secret(const Observation *seen) {
    _cleanup_free_ char *name = redis_tls_secret_name(kube_object_name(seen->object));
    Json *secret = observation_get(seen, &kind_secret, name);

    return child_is_ours(secret, seen->object, REDIS_LABEL_CLUSTER) ? secret : NULL;
}

static char *value_read(Json *secret, const char *key) {
    char *text = NULL;

    return base64_decode(json_get_string(secret, "data", key), &text, NULL) < 0 ? NULL : text;
}

static KeyPair pair_read(Json *secret, const char *certificate, const char *key) {
    return (KeyPair){value_read(secret, certificate), value_read(secret, key)};
}

static bool is_required(Json *secret) {
    _cleanup_free_ char *config = value_read(secret, SECRET_KEY_TLS_CONFIG);

    return secret && !streq(config, CONFIG_NOT_YET);
}

bool redis_tls_is_required(const Observation *seen) {
    return is_required(redis_tls_secret(seen));
}

void redis_certificates_read(const Observation *seen, RedisDecisionInput *input) {
    Json *secret = redis_tls_secret(seen);

    input->ca = value_read(secret, REDIS_TLS_KEY_CA);
    input->identity = pair_read(secret, REDIS_TLS_KEY_CERTIFICATE, REDIS_TLS_KEY_KEY);
    input->tls_required = is_required(secret);
}

static char **server_names(Json *cluster) {
    const char *name = kube_object_name(cluster), *namespace = kube_object_namespace(cluster);
    _cleanup_free_ char *headless = child_name(name, CHILD_SERVICE_HEADLESS);
    _cleanup_free_ char *members = xasprintf("*.%s", headless);
    char **names = NULL;

    strv_append(&names, name);
    strv_take(&names, xasprintf("%s.%s", name, namespace));
    STRV_FOREACH (host, STRV(name, headless, members)) {
        strv_take(&names, xasprintf("%s.%s.svc", *host, namespace));
        strv_take(&names, xasprintf("%s.%s.svc.cluster.local", *host, namespace));
    }
    return names;
}

static void pair_write(Json *secret, const char *certificate, const char *key, const KeyPair *pair) {
    json_set(json_get(secret, "data"), certificate, base64_to_json(pair->certificate));
    json_set(json_get(secret, "data"), key, base64_to_json(pair->key));
}

static int issue(Json *cluster, const KeyPair *ca, Json *secret, Error *error) {
    _cleanup_strv_ char **names = server_names(cluster);
    _cleanup_key_pair_ KeyPair member = {};
    const CertificateProfile profile = {
        .common_name = "mysqlop Redis member",
        .dns_names = (const char *const *) names,
        .server = true,
        .client = true,
        .lifetime = LIFETIME,
    };

    int r = certificate_issue(ca->certificate, ca->key, &profile, &member, error);
    if (r < 0)
        return r;

    pair_write(secret, REDIS_TLS_KEY_CERTIFICATE, REDIS_TLS_KEY_KEY, &member);
    return 0;
}

static int generate(Json *cluster, Json *secret, Error *error) {
    _cleanup_free_ char *name = xasprintf("mysqlop Redis CA of %.40s", kube_object_name(cluster));
    _cleanup_key_pair_ KeyPair ca = {};

    int r = certificate_make_ca(name, LIFETIME, &ca, error);
    if (r < 0)
        return r;

    pair_write(secret, REDIS_TLS_KEY_CA, KEY_CA_KEY, &ca);
    return issue(cluster, &ca, secret, error);
}

/* Copies the certificates from the live Secret to the wanted one, and renews those that are due. The CA keeps
 * its key and its name, so old and new certificates verify each other, and members and clients can switch to
 * the new ones in any order. */
static int renew(const Observation *seen, Json *live, Json *wanted, Error *error) {
    _cleanup_key_pair_ KeyPair ca = pair_read(live, REDIS_TLS_KEY_CA, KEY_CA_KEY);
    _cleanup_key_pair_ KeyPair member = pair_read(live, REDIS_TLS_KEY_CERTIFICATE, REDIS_TLS_KEY_KEY);
    _cleanup_strv_ char **names = server_names(seen->object);

    if (certificate_is_due(ca.certificate, NULL, seen->now)) {
        int r = certificate_extend_ca(&ca, LIFETIME, error);
        if (r < 0)
            return error_wrap(error, r, "the CA");
    }
    pair_write(wanted, REDIS_TLS_KEY_CA, KEY_CA_KEY, &ca);

    if (certificate_is_due(member.certificate, (const char *const *) names, seen->now) ||
        certificate_check(member.certificate, strempty(member.key), ca.certificate, NULL) < 0)
        return issue(seen->object, &ca, wanted, error);

    pair_write(wanted, REDIS_TLS_KEY_CERTIFICATE, REDIS_TLS_KEY_KEY, &member);
    return 0;
}

static bool has_pods_without_certificate(const Observation *seen) {
    Json *template = json_get(redis_live_stateful_set(seen), "spec", "template");

    JSON_ARRAY_FOREACH (pod, observation_list(seen, &kind_pod))
        if (redis_pod_spec_hash(pod) && !redis_pod_has_certificate(pod))
            return true;
    return template && !redis_pod_has_certificate(template);
}

static void plan_ca_config_map(const Observation *seen, Json *secret, Plan *plan) {
    _cleanup_free_ char *name = xasprintf("%s-ca", kube_object_name(seen->object));
    _cleanup_free_ char *ca = value_read(secret, REDIS_TLS_KEY_CA);
    Json *data = JSON_OBJECT({REDIS_TLS_KEY_CA, json_string(ca)});

    plan_child(plan,
               (DesiredChild){&kind_config_map,
                              JSON_OBJECT({"metadata", redis_metadata(kube_object_name(seen->object), name)}, {"data", data})});
}

bool redis_certificates_plan(const Observation *seen, bool all_use_tls, Plan *plan, Trouble *trouble) {
    _cleanup_free_ char *name = redis_tls_secret_name(kube_object_name(seen->object));
    _cleanup_error_ Error error = {};
    Json *live = NULL;

    /* A failed lookup is no reason to hold back the StatefulSet. If the answer is yet to come, the runtime
     * drops this plan anyway. If the Secret cannot be read, new pods wait until they can mount it. */
    if (secret_lookup(plan, seen, name, &live, trouble) < 0)
        return true;
    if (live && !child_is_ours(live, seen->object, REDIS_LABEL_CLUSTER)) {
        secret_note_taken(trouble, name, KIND_REDIS);
        return false;
    }

    /* A new cluster requires TLS from the start, and an old one once every member has answered over TLS. */
    bool required = is_required(live) || (!has_pods_without_certificate(seen) && (!live || all_use_tls));
    Json *data =
        JSON_OBJECT({SECRET_KEY_TLS_CONFIG, base64_to_json(required ? CONFIG_REQUIRED : CONFIG_NOT_YET)});
    _cleanup_json_ Json *wanted =
        JSON_OBJECT({"metadata", redis_metadata(kube_object_name(seen->object), name)}, {"data", data});

    if (!live) {
        plan_child(plan, (DesiredChild){&kind_secret, TAKE_PTR(wanted), .generate = generate});
        return true;
    }

    int r = renew(seen, live, wanted, &error);
    if (r < 0) {
        trouble_set(
            trouble, "SecretInvalid",
            "Secret %s cannot be used: %s. Restore it, or delete it to restart every member with a new CA.",
            name, error_message(&error, r));
        return true;
    }

    plan_ca_config_map(seen, wanted, plan);
    plan_child(plan, (DesiredChild){&kind_secret, TAKE_PTR(wanted)});
    return true;
}
