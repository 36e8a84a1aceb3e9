/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/account/login-sync.h"

#include <openssl/hmac.h>

#include "api/mysql/account.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/net/url.h"
#include "protocol/accounts.h"
#include "protocol/agent.h"

/* As in sync.c. */
#define REQUEST_SPACING (200 * USEC_PER_MSEC)
#define RETRY_PAUSE (2 * USEC_PER_SEC)
#define REQUEST_TIMEOUT (5 * USEC_PER_SEC)

#define HTTP_NO_CONTENT 204
#define ID_SIZE 16

typedef struct Delivery {
    StepTrigger *trigger;
    HttpRequest *request;
    usec_t not_before;
} Delivery;

struct LoginSync {
    AccountSet *set;
    StepTrigger *trigger;
    char *id; /* of the present logins; NULL if it has to be worked out again */
    Delivery deliveries[MEMBERS_MAX];
};

LoginSync *login_sync_new(AccountSet *set, StepTrigger *trigger) {
    LoginSync *sync = new0(LoginSync, 1);

    *sync = (LoginSync){.set = set, .trigger = trigger};
    return sync;
}

void login_sync_free(LoginSync *sync) {
    if (!sync)
        return;

    ARRAY_FOREACH (delivery, sync->deliveries, MEMBERS_MAX)
        http_request_free(delivery->request);
    free(sync->id);
    free(sync);
}

void login_sync_note_change(LoginSync *sync) {
    free(TAKE_PTR(sync->id));
}

static Json *collect_logins(const LoginSync *sync, const Credentials *credentials) {
    _cleanup_free_ char *password = NULL;
    Json *logins = json_new_object();

    if (password_from_data(credentials->data[CREDENTIAL_ROOT], SECRET_KEY_ROOT_PASSWORD, &password, NULL) >=
        0)
        json_set(logins, DESIRED_ACCOUNT_KEY_ROOT,
                 JSON_OBJECT({"user", json_string(ACCOUNT_ROOT)},
                             {"host", json_string("%")},
                             {"password", json_string(password)}));
    account_set_collect_logins(sync->set, logins);
    return logins;
}

/* The digest has a key, so that nobody who sees a report can test passwords against it. */
static char *logins_id(const LoginSync *sync, const Credentials *credentials) {
    const char *key = strempty(json_get_string(credentials->data[CREDENTIAL_INTERNAL], SECRET_KEY_CA_KEY));
    _cleanup_json_ Json *logins = collect_logins(sync, credentials);
    _cleanup_free_ char *text = json_format(logins);
    uint8_t digest[EVP_MAX_MD_SIZE];

    alloc_check(
        HMAC(EVP_sha256(), key, (int) strlen(key), (const uint8_t *) text, strlen(text), digest, NULL));
    return text_hex(digest, ID_SIZE);
}

/* After a success the pause leaves time for the agent's report to arrive. */
static void on_done(HttpRequest *request, const HttpResponse *response, void *userdata) {
    Delivery *delivery = userdata;

    delivery->not_before =
        clock_monotonic() + (response->status == HTTP_NO_CONTENT ? REQUEST_SPACING : RETRY_PAUSE);
    http_request_free(TAKE_PTR(delivery->request));
    step_trigger_background(delivery->trigger);
}

static void send_logins(LoginSync *sync, Delivery *delivery, const CredentialCache *credentials,
                        const char *address) {
    _cleanup_free_ char *url = xasprintf("https://" AGENT_TLS_NAME ":%d" LOGINS_PATH, AGENT_PORT);
    _cleanup_free_ char *endpoint = url_authority(address, AGENT_PORT);
    _cleanup_json_ Json *json =
        JSON_OBJECT({"version", json_int(ACCOUNTS_PROTOCOL_VERSION)},
                                            {"id", json_string(sync->id)},
                                            {"logins", collect_logins(sync, credential_cache_state(credentials))});
    _cleanup_free_ char *body = json_format(json);
    const HttpRequestOptions options = {
        .method = "PUT",
        .url = url,
        .connect_to = endpoint,
        .own_connection = true,
        .content_type = "application/json",
        .body = body,
        .timeout = REQUEST_TIMEOUT,
        .on_done = on_done,
        .userdata = delivery,
    };

    delivery->trigger = sync->trigger;
    delivery->request = http_request_new(credential_cache_client(credentials), &options);
}

static void deliver(LoginSync *sync, const FailoverState *failover, const CredentialCache *credentials,
                    int member) {
    const Report *report = failover_report(failover, member);
    Delivery *delivery = &sync->deliveries[member];
    usec_t now = clock_monotonic();

    if (!report || !report->logins_received || streq(report->logins_received, sync->id) || delivery->request)
        return;
    if (now < delivery->not_before)
        return step_trigger_after(sync->trigger, delivery->not_before - now);

    send_logins(sync, delivery, credentials, failover_contact(failover, member)->address);
}

/* A member that gets no clients is not waited for, and neither is an agent that takes no logins. */
static bool member_counts(const Report *report) {
    return report && report->logins_received && report->serving && !report->failing &&
           !report->applier_failed && report->lag < LAG_LIMIT_USEC;
}

static void confirm_logins(const LoginSync *sync, const FailoverState *failover) {
    _cleanup_json_ Json *pending = json_new_object();

    MEMBER_FOREACH (member, MEMBERS_ALL) {
        const Report *report = failover_report(failover, member);

        if (!member_counts(report))
            continue;
        if (!streq(report->logins_checked, sync->id))
            return;
        JSON_ARRAY_FOREACH (key, report->logins_pending)
            json_set(pending, json_as_string(key), json_boolean(true));
    }
    account_set_confirm_logins(sync->set, pending);
}

void login_sync_update(LoginSync *sync, const FailoverState *failover, const CredentialCache *credentials,
                       bool may_write) {
    if (!may_write || !credential_cache_client(credentials))
        return;
    if (!sync->id)
        sync->id = logins_id(sync, credential_cache_state(credentials));

    MEMBER_FOREACH (member, MEMBERS_ALL)
        deliver(sync, failover, credentials, member);
    if (failover->links_tried && account_set_awaits_logins(sync->set))
        confirm_logins(sync, failover);
}

const char *members_public_key(const FailoverState *failover) {
    const char *key = NULL;
    bool all_known = true;

    MEMBER_FOREACH (member, record_members(failover->record)) {
        const Report *report = failover_report(failover, member);

        if (report && !report->logins_received) /* an agent that leaves the key to mysqld */
            return "";
        if (!report || !report->public_key)
            all_known = false;
        else if (key && !streq(key, report->public_key))
            return "";
        else
            key = report->public_key;
    }
    return all_known ? key : NULL;
}
