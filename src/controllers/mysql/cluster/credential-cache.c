/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/cluster/credential-cache.h"

#include "api/mysql/cluster.h"
#include "api/names.h"
#include "controllers/mysql/resources/certificates.h"
#include "controllers/mysql/resources/source-secrets.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/net/certificate.h"
#include "lib/runtime/child.h"
#include "protocol/agent.h"

struct CredentialCache {
    ResourceHandle *handle;
    sd_event *event;
    Credentials state;
    HttpClient *client;
    Json *upstream;
};

CredentialCache *credential_cache_new(ResourceHandle *handle, sd_event *event) {
    CredentialCache *cache = new0(CredentialCache, 1);

    *cache = (CredentialCache){.handle = handle, .event = event};
    return cache;
}

void credential_cache_free(CredentialCache *cache) {
    if (!cache)
        return;

    http_client_unref(cache->client);
    ARRAY_FOREACH (data, cache->state.data, CREDENTIAL_COUNT)
        json_unref(*data);
    free(cache->state.authority_error);
    json_unref(cache->upstream);
    free(cache);
}

/* Agents recognise the daemon by the common name in its certificate. */
static int client_new(sd_event *event, Json *internal, HttpClient **ret, Error *error) {
    _cleanup_free_ char *ca = credential_text(internal, SECRET_KEY_CA);
    _cleanup_free_ char *ca_key = credential_text(internal, SECRET_KEY_CA_KEY);
    _cleanup_key_pair_ KeyPair own = {};
    const CertificateProfile profile = {AGENT_CN_DAEMON, .client = true, .lifetime = CERTIFICATE_LIFETIME};

    int r = certificate_issue(strempty(ca), strempty(ca_key), &profile, &own, error);
    if (r < 0)
        return r;

    const HttpClientOptions options = {ca, own.certificate, own.key, .one_of_many = true};
    return http_client_new(event, &options, ret, error);
}

static void replace_client(CredentialCache *cache) {
    _cleanup_error_ Error error = {};

    http_client_unref(TAKE_PTR(cache->client));

    int r = client_new(cache->event, cache->state.data[CREDENTIAL_INTERNAL], &cache->client, &error);
    text_replace(&cache->state.authority_error, r < 0 ? error_message(&error, r) : NULL);
}

/* The leader keeps the credentials that the data was made with, and so its next pass undoes an edit that the
 * members could not follow. A standby follows the Secret, or it might bring back older contents when it takes
 * over. */
static bool must_undo_edit(const CredentialCache *cache, Json *object, Json *secret) {
    if (!runtime_leads(resource_handle_runtime(cache->handle)) ||
        !child_is_ours(secret, object, LABEL_CLUSTER))
        return false;

    _cleanup_json_ Json *claims = resource_handle_list(cache->handle, &kind_claim);
    return cluster_has_data(object, claims);
}

static void update_one(CredentialCache *cache, Json *object, Credential credential,
                       CredentialChange *change) {
    Json **remembered = &cache->state.data[credential];
    _cleanup_free_ char *name = credential_name(resource_handle_name(cache->handle), credential);
    _cleanup_json_ Json *secret = resource_handle_get(cache->handle, &kind_secret, name);
    _cleanup_json_ Json *data = credential_data(secret, credential);

    if (!data || json_equal(data, *remembered))
        return;

    bool usable = *remembered && !(credential == CREDENTIAL_INTERNAL && cache->state.authority_error);
    bool compatible = usable && credential_may_change(credential, *remembered, data);
    if (usable && !compatible && must_undo_edit(cache, object, secret))
        return;

    json_unref(*remembered);
    *remembered = TAKE_PTR(data);
    change->any = true;

    if (credential == CREDENTIAL_INTERNAL) {
        replace_client(cache);
        change->client_replaced = true;
        change->same_authority = compatible;
    }
}

/* The errors are not needed here: a pass finds them too, and puts them into the status. */
static Json *read_upstream(ResourceHandle *handle, Json *object) {
    _cleanup_upstream_ Upstream upstream = {};
    SourceSpec spec;

    if (source_spec_parse(object, &spec, NULL) < 0 || !spec.host)
        return NULL;

    _cleanup_json_ Json *credentials = resource_handle_get(handle, &kind_secret, spec.credentials_secret);
    _cleanup_json_ Json *ca =
        spec.ca_secret ? resource_handle_get(handle, &kind_secret, spec.ca_secret) : NULL;
    if (source_secrets_parse(&spec, credentials, ca, &upstream, NULL) < 0)
        return NULL;
    return upstream_to_json(&upstream);
}

CredentialChange credential_cache_update(CredentialCache *cache, Json *object) {
    CredentialChange change = {};

    for (Credential credential = 0; credential < CREDENTIAL_COUNT; credential++)
        update_one(cache, object, credential, &change);

    /* As with ClusterConfig.for_agents, by whose generation the status tells which upstream the agents have.
     */
    if (cache->upstream && cluster_is_paused(object))
        return change;

    json_unref(cache->upstream);
    cache->upstream = read_upstream(cache->handle, object);
    return change;
}

const Credentials *credential_cache_state(const CredentialCache *cache) {
    return &cache->state;
}

HttpClient *credential_cache_client(const CredentialCache *cache) {
    return cache->client;
}

Json *credential_cache_upstream(const CredentialCache *cache) {
    return cache->upstream;
}
