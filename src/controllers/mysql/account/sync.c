/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/account/sync.h"

#include "api/mysql/account.h"
#include "api/mysql/tls.h"
#include "controllers/mysql/account/account-set.h"
#include "controllers/mysql/account/login-sync.h"
#include "controllers/mysql/cluster/observation.h"
#include "lib/base/alloc.h"
#include "lib/base/json-cost.h"
#include "lib/base/text.h"
#include "lib/net/url.h"
#include "protocol/accounts.h"
#include "protocol/agent.h"

/* Many resources that are applied together lead to few requests. */
#define REQUEST_SPACING (200 * USEC_PER_MSEC)
#define RETRY_PAUSE (2 * USEC_PER_SEC)
#define CONNECT_TIMEOUT (5 * USEC_PER_SEC)

#define HTTP_CONTENT_TOO_LARGE 413

struct AccountSync {
    ResourceHandle *handle;
    StepTrigger *trigger;
    AccountSet *set;
    LoginSync *logins;

    /* Of the cluster, as of the last step. */
    bool paused;
    bool deleted;
    bool standby;
    bool initializing; /* the SQL of spec.init comes first, and must not find its names taken */
    uint64_t epoch;

    bool due; /* the primary's agent lacks the present accounts */
    usec_t not_before;
    HttpRequest *request;
    bool answered; /* the agent has sent a first line, and so has received the request */

    char *root_failure;
    char *dns_domain;
};

AccountSync *account_sync_new(ResourceHandle *handle, StepTrigger *trigger) {
    AccountSync *sync = new0(AccountSync, 1);

    *sync = (AccountSync){
        .handle = handle,
        .trigger = trigger,
        .set = account_set_attach(handle, trigger),
        .due = true,
    };
    sync->logins = login_sync_new(sync->set, trigger);
    return sync;
}

void account_sync_free(AccountSync *sync) {
    if (!sync)
        return;

    login_sync_free(sync->logins);
    account_set_detach(sync->set);
    http_request_free(sync->request);
    free(sync->root_failure);
    free(sync->dns_domain);
    free(sync);
}

void account_sync_note_credentials(AccountSync *sync) {
    sync->due = true;
    login_sync_note_change(sync->logins);
    account_set_wake(sync->set);
}

void account_sync_wake(const AccountSync *sync) {
    account_set_wake(sync->set);
}

const char *account_sync_dns_domain(const AccountSync *sync) {
    return sync->dns_domain;
}

/* Root has no resource with a status, so each new failure is an Event on the cluster. */
static void take_root_result(AccountSync *sync, const char *failure) {
    if (!text_replace(&sync->root_failure, failure) || !failure)
        return;

    _cleanup_free_ char *message =
        xasprintf("Cannot set root's password to the one in its Secret: %s", failure);
    resource_handle_emit_event(sync->handle, true, "RootPasswordFailed", message);
}

static void on_line(HttpRequest *request, const char *line, size_t size, void *userdata) {
    AccountSync *sync = userdata;
    _cleanup_json_ Json *answer = NULL;

    sync->answered = true;
    step_trigger_urgent(sync->trigger);

    if (json_parse_within(line, size, JSON_COST_OF_MESSAGE, &answer, NULL) < 0)
        return;
    if (json_get_int(answer, "version") != ACCOUNTS_PROTOCOL_VERSION)
        return;

    const char *domain = json_get_string(answer, "domain");
    if (dns_name_is_valid(domain) && text_replace(&sync->dns_domain, domain))
        resource_handle_enqueue(sync->handle);

    Json *outcomes = json_get(answer, "outcomes");
    take_root_result(sync, json_get_string(outcomes, DESIRED_ACCOUNT_KEY_ROOT, "error"));
    account_set_take_results(sync->set, outcomes, json_get_int(answer, "revision"));
    if (apply_results_are_final(outcomes))
        http_request_free(TAKE_PTR(sync->request));
}

/* The request has ended without final results, or on_line() would have freed it. */
static void on_done(HttpRequest *request, const HttpResponse *response, void *userdata) {
    AccountSync *sync = userdata;

    if (response->status == HTTP_CONTENT_TOO_LARGE) /* the same request would be refused again */
        account_set_fail(sync->set, "The cluster's databases and users are more than 1 MiB together.");
    else {
        sync->due = true;
        sync->not_before = clock_monotonic() + RETRY_PAUSE;
    }

    http_request_free(TAKE_PTR(sync->request));
    step_trigger_urgent(sync->trigger);
}

/* The agent of a paused cluster gets an empty list, which also ends its periodic checks of the accounts. */
static char *format_request(AccountSync *sync, Json *root_secret) {
    _cleanup_free_ char *password = NULL;
    Json *accounts = json_new_object();

    if (!sync->paused && password_from_data(root_secret, SECRET_KEY_ROOT_PASSWORD, &password, NULL) >= 0)
        json_set(accounts, DESIRED_ACCOUNT_KEY_ROOT,
                 JSON_OBJECT({"kind", json_string(DESIRED_ACCOUNT_KIND_ROOT)},
                             {"password", json_string(password)}));
    account_set_collect(sync->set, sync->paused || sync->initializing ? NULL : accounts);

    _cleanup_json_ Json *body =
        JSON_OBJECT({"version", json_int(ACCOUNTS_PROTOCOL_VERSION)}, {"wishes", accounts});
    return json_format(body);
}

static void send_request(AccountSync *sync, const CredentialCache *credentials, const char *address) {
    _cleanup_free_ char *url = xasprintf("https://" AGENT_TLS_NAME ":%d" ACCOUNTS_PATH, AGENT_PORT);
    _cleanup_free_ char *endpoint = url_authority(address, AGENT_PORT);
    _cleanup_free_ char *body =
        format_request(sync, credential_cache_state(credentials)->data[CREDENTIAL_ROOT]);
    const HttpRequestOptions options = {
        .method = "PUT",
        .url = url,
        .connect_to = endpoint,
        .own_connection = true, /* an idle connection takes more memory than the rest of a cluster */
        .content_type = "application/json",
        .body = body,
        .connect_timeout = CONNECT_TIMEOUT,
        .size_max = AGENT_MESSAGE_MAX,
        .on_line = on_line,
        .on_done = on_done,
        .userdata = sync,
    };

    http_request_free(sync->request);
    sync->request = http_request_new(credential_cache_client(credentials), &options);
    sync->due = sync->answered = false;
    sync->not_before = clock_monotonic() + REQUEST_SPACING;
}

/* NULL unless the primary takes writes under the stored record. */
static const Contact *writable_primary(const FailoverState *failover) {
    const Record *record = failover->record;

    if (record->epoch == 0 || record->state != RECORD_SERVING || record->primary.member == MEMBER_NONE)
        return NULL;

    const Report *report = failover_report(failover, record->primary.member);
    if (!report || !report->writable || report->record.epoch != record->epoch)
        return NULL;
    return failover_contact(failover, record->primary.member);
}

void account_sync_update(AccountSync *sync, const ClusterConfig *config, const FailoverState *failover,
                         const CredentialCache *credentials, bool may_write) {
    const Contact *primary =
        may_write && credential_cache_client(credentials) ? writable_primary(failover) : NULL;
    usec_t now = clock_monotonic();

    if (account_set_take_changed(sync->set)) {
        sync->due = true;
        login_sync_note_change(sync->logins);
    }
    login_sync_update(sync->logins, failover, credentials, may_write);

    bool standby = cluster_awaits_cutover(failover);
    if (sync->paused != config->paused || sync->deleted != config->deleted || sync->standby != standby) {
        sync->standby = standby;
        sync->paused = config->paused;
        sync->deleted = config->deleted;
        sync->due = true;
        account_set_wake(sync->set);
    }

    if (sync->initializing != (config->init != INIT_FORBIDDEN)) {
        sync->initializing = !sync->initializing;
        sync->due = true;
    }

    /* An agent forgets the accounts when it restarts or stops being the primary. */
    if (!primary || sync->epoch != failover->record->epoch) {
        http_request_free(TAKE_PTR(sync->request));
        sync->epoch = failover->record->epoch;
        sync->due = true;
    }
    if (!primary || !sync->due)
        return;

    /* A request waits until the one before it has arrived, or the older accounts might arrive last. */
    if (sync->request && !sync->answered)
        return;
    if (now < sync->not_before)
        return step_trigger_after(sync->trigger, sync->not_before - now);

    send_request(sync, credentials, primary->address);
}
