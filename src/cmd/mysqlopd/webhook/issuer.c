/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/webhook/issuer.h"

#include "api/names.h"
#include "lib/base/alloc.h"
#include "lib/base/base64.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/kube/informer.h"
#include "lib/net/url.h"
#include "lib/runtime/kind.h"

#define KEY_CERTIFICATE "ca.crt"
#define KEY_KEY "ca.key"

#define LIFETIME (365 * USEC_PER_DAY)
#define RENEW_AFTER (30 * USEC_PER_DAY)
#define CA_LIFETIME (10 * LIFETIME)

#define CHECK_PERIOD USEC_PER_HOUR

/* Limits the rate of writes if something else keeps putting another CA into a configuration. */
#define WRITE_PAUSE USEC_PER_SEC
#define RETRY_PAUSE (5 * USEC_PER_SEC)

static const KubeResource configuration_kinds[] = {
    {"admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations"},
    {"admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "validatingwebhookconfigurations"},
};

#define N_CONFIGURATIONS ELEMENTSOF(configuration_kinds)

struct WebhookIssuer {
    KubeClient *client;
    char *namespace;
    char *name;
    WebhookIssued on_issued;
    void *userdata;

    KubeInformer *secret;
    KubeInformer *configurations[N_CONFIGURATIONS];
    sd_event_source *timer;
    KubeRequest *request;
    usec_t paused_until;
    char *last_warning; /* so that a lasting failure is logged once */

    char *issued_for; /* the CA and the host names of the current certificate */
    usec_t renew_at;  /* on the real-time clock */
};

static int on_timer(sd_event_source *source, uint64_t now, void *userdata);

static void issuer_schedule(WebhookIssuer *issuer, usec_t delay) {
    usec_t now = clock_monotonic();

    if (issuer->paused_until > now + delay)
        delay = issuer->paused_until - now;
    timer_arm(kube_client_event(issuer->client), &issuer->timer, delay, on_timer, issuer);
}

static void issuer_warn_once(WebhookIssuer *issuer, const char *message) {
    if (text_replace(&issuer->last_warning, message) && message)
        log_warning("The API server may be unable to call the webhooks: %s", message);
}

static void on_written(KubeRequest *request, const KubeResponse *response, void *userdata) {
    WebhookIssuer *issuer = userdata;
    bool failed = response->result < 0 && response->result != -EEXIST && response->result != -ESTALE;

    if (failed)
        issuer_warn_once(issuer, response->message);
    issuer->paused_until = clock_monotonic() + (failed ? RETRY_PAUSE : WRITE_PAUSE);
    kube_request_free(TAKE_PTR(issuer->request));
    issuer_schedule(issuer, 0);
}

/* Takes ownership of the call's body. The write is dropped if another is under way. The end of that one
 * causes another reconciliation, which finds what is still to be written. */
static void issuer_write(WebhookIssuer *issuer, KubeCall call) {
    if (!issuer->request)
        issuer->request = kube_request_new(issuer->client, &call, on_written, issuer);
    json_unref(call.body);
}

static int ca_read(Json *secret, KeyPair *ret, Error *error) {
    _cleanup_key_pair_ KeyPair ca = {};

    if (base64_decode(json_get_string(secret, "data", KEY_CERTIFICATE), &ca.certificate, NULL) < 0 ||
        base64_decode(json_get_string(secret, "data", KEY_KEY), &ca.key, NULL) < 0)
        return error_set(error, -EINVAL, "it needs the keys " KEY_CERTIFICATE " and " KEY_KEY);

    int r = certificate_check(ca.certificate, ca.key, ca.certificate, error);
    if (r < 0)
        return r;

    *ret = TAKE_STRUCT(ca);
    return 0;
}

static bool ca_expires_soon(const KeyPair *ca) {
    usec_t end = 0;

    return certificate_expiry(ca->certificate, &end, NULL) < 0 || end < clock_realtime() + LIFETIME;
}

static int issuer_store_new_ca(WebhookIssuer *issuer, Json *old, Error *error) {
    _cleanup_key_pair_ KeyPair ca = {};

    int r = certificate_make_ca("mysqlop webhook CA", CA_LIFETIME, &ca, error);
    if (r < 0)
        return r;

    Json *metadata = JSON_OBJECT({"name", json_string(WEBHOOK_SECRET)},
                                 {"resourceVersion", json_string(kube_object_version(old))},
                                 {"labels", JSON_OBJECT({LABEL_MANAGED_BY, json_string(MANAGER_NAME)})});
    Json *data =
        JSON_OBJECT({KEY_CERTIFICATE, base64_to_json(ca.certificate)}, {KEY_KEY, base64_to_json(ca.key)});
    issuer_write(issuer, (KubeCall){
                             .verb = old ? KUBE_MERGE_PATCH : KUBE_CREATE,
                             .resource = &kube_secrets,
                             .namespace = issuer->namespace,
                             .name = WEBHOOK_SECRET,
                             .body = JSON_OBJECT({"apiVersion", json_string(kube_secrets.api_version)},
                                                 {"kind", json_string(kube_secrets.kind)},
                                                 {"metadata", metadata},
                                                 {"data", data}),
                                                  });
    return -EAGAIN;
}

/* Returns -EAGAIN while a new CA is being stored. A Secret without our managed-by label is the user's own CA,
 * which is used and never written. */
static int issuer_find_ca(WebhookIssuer *issuer, KeyPair *ca, Error *error) {
    _cleanup_json_ Json *secret = kube_informer_get(issuer->secret, issuer->namespace, WEBHOOK_SECRET);

    int r = ca_read(secret, ca, error);
    if (secret && !streq(json_get_string(secret, "metadata", "labels", LABEL_MANAGED_BY), MANAGER_NAME))
        return r < 0 ? error_wrap(error, r, "Secret %s/" WEBHOOK_SECRET, issuer->namespace) : 0;

    if (r < 0 || ca_expires_soon(ca))
        return issuer_store_new_ca(issuer, secret, error);
    return 0;
}

static void collect_names(Json *configuration, char ***names) {
    JSON_ARRAY_FOREACH (webhook, json_get(configuration, "webhooks")) {
        Json *service = json_get(webhook, "clientConfig", "service");
        _cleanup_free_ char *name = NULL;
        _cleanup_url_ Url url = {};

        if (service)
            name = xasprintf("%s.%s.svc", strempty(json_get_string(service, "name")),
                             strempty(json_get_string(service, "namespace")));
        else if (url_parse(strempty(json_get_string(webhook, "clientConfig", "url")), &url, NULL) >= 0)
            name = TAKE_PTR(url.host);

        if (name && !strv_contains((const char *const *) *names, name))
            strv_take(names, TAKE_PTR(name));
    }
}

static void issuer_set_ca_bundle(WebhookIssuer *issuer, const KubeResource *resource, Json *configuration,
                                 const KeyPair *ca) {
    _cleanup_json_ Json *bundle = base64_to_json(ca->certificate);
    _cleanup_json_ Json *patch = JSON_ARRAY(patch_step_unchanged(configuration));
    size_t index = 0;

    JSON_ARRAY_FOREACH (webhook, json_get(configuration, "webhooks")) {
        _cleanup_free_ char *pointer = xasprintf("/webhooks/%zu/clientConfig/caBundle", index++);

        if (!json_equal(json_get(webhook, "clientConfig", "caBundle"), bundle))
            json_append(patch, patch_step("add", pointer, json_ref(bundle)));
    }

    if (json_length(patch) > 1)
        issuer_write(issuer,
                     (KubeCall){KUBE_JSON_PATCH, resource, .name = issuer->name, .body = TAKE_PTR(patch)});
}

static int issuer_issue(WebhookIssuer *issuer, const KeyPair *ca, char *const *names, Error *error) {
    const CertificateProfile profile = {
        .common_name = FIELD_MANAGER,
        .dns_names = (const char *const *) names,
        .server = true,
        .lifetime = LIFETIME,
    };
    _cleanup_free_ char *list = strv_join(names, ", "), *purpose = xasprintf("%s%s", ca->certificate, list);
    _cleanup_key_pair_ KeyPair pair = {};

    if (streq(issuer->issued_for, purpose) && clock_realtime() < issuer->renew_at)
        return 0;

    int r = certificate_issue(ca->certificate, ca->key, &profile, &pair, error);
    if (r < 0)
        return r;

    text_replace(&issuer->issued_for, purpose);
    issuer->renew_at = clock_realtime() + RENEW_AFTER;
    log_info("Issued a webhook certificate for %s.", list);
    issuer->on_issued(&pair, issuer->userdata);
    return 0;
}

static int informer_check(const KubeInformer *informer, Error *error) {
    const char *message = NULL;

    int r = kube_informer_error(informer, &message);
    if (r < 0)
        return error_set(error, r, "%s", message);
    return kube_informer_synced(informer) ? 0 : -EAGAIN;
}

static int issuer_reconcile(WebhookIssuer *issuer, Error *error) {
    _cleanup_key_pair_ KeyPair ca = {};
    _cleanup_strv_ char **names = NULL;

    int r = informer_check(issuer->secret, error);
    if (r < 0)
        return r;

    for (size_t i = 0; i < N_CONFIGURATIONS; i++) {
        r = informer_check(issuer->configurations[i], error);
        if (r < 0)
            return r;
    }

    r = issuer_find_ca(issuer, &ca, error);
    if (r < 0)
        return r;

    for (size_t i = 0; i < N_CONFIGURATIONS; i++) {
        _cleanup_json_ Json *configuration = kube_informer_get(issuer->configurations[i], NULL, issuer->name);

        collect_names(configuration, &names);
        issuer_set_ca_bundle(issuer, &configuration_kinds[i], configuration, &ca);
    }

    if (!names)
        return error_set(error, -ENOENT, "there is no webhook configuration named %s", issuer->name);
    return issuer_issue(issuer, &ca, names, error);
}

static int on_timer(sd_event_source *source, uint64_t now, void *userdata) {
    _cleanup_error_ Error error = {};
    WebhookIssuer *issuer = userdata;

    int r = issuer_reconcile(issuer, &error);
    if (r != -EAGAIN && !issuer->request)
        issuer_warn_once(issuer, r < 0 ? error_message(&error, r) : NULL);
    issuer_schedule(issuer, CHECK_PERIOD);
    return 0;
}

static void on_state(KubeInformer *informer, void *userdata) {
    issuer_schedule(userdata, 0);
}

static void on_change(KubeInformer *informer, Json *old, Json *current, void *userdata) {
    issuer_schedule(userdata, 0);
}

/* Watches one object by name, so that RBAC can grant the watch for that object alone. */
static KubeInformer *issuer_watch(WebhookIssuer *issuer, const KubeResource *resource, const char *namespace,
                                  const char *name) {
    _cleanup_free_ char *selector = xasprintf("metadata.name=%s", name);
    const KubeInformerOptions options = {
        .resource = resource,
        .namespace = namespace,
        .field_selector = selector,
        .on_change = on_change,
        .on_state = on_state,
        .userdata = issuer,
    };

    return kube_informer_new(issuer->client, &options);
}

WebhookIssuer *webhook_issuer_new(KubeClient *client, const char *namespace, const char *name,
                                  WebhookIssued on_issued, void *userdata) {
    WebhookIssuer *issuer = new0(WebhookIssuer, 1);

    *issuer = (WebhookIssuer){client, xstrdup(namespace), xstrdup(name), on_issued, userdata};
    issuer->secret = issuer_watch(issuer, &kube_secrets, namespace, WEBHOOK_SECRET);
    for (size_t i = 0; i < N_CONFIGURATIONS; i++)
        issuer->configurations[i] = issuer_watch(issuer, &configuration_kinds[i], NULL, name);
    return issuer;
}

void webhook_issuer_free(WebhookIssuer *issuer) {
    if (!issuer)
        return;

    kube_request_free(issuer->request);
    sd_event_source_disable_unref(issuer->timer);
    kube_informer_free(issuer->secret);
    ARRAY_FOREACH (informer, issuer->configurations, N_CONFIGURATIONS)
        kube_informer_free(*informer);
    free(issuer->namespace);
    free(issuer->name);
    free(issuer->last_warning);
    free(issuer->issued_for);
    free(issuer);
}
