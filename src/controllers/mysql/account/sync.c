/* SPDX-License-Identifier: Apache-2.0 */

/* Sends a cluster's wishes to its primary whenever they change or another agent needs them. The answer stays
 * open while any of them fails, so nothing is ever polled. */

#include "api/mysql/account.h"
#include "api/mysql/tls.h"
#include "controllers/mysql/account/account-set.h"
#include "lib/base/alloc.h"
#include "lib/base/json-cost.h"
#include "lib/base/text.h"
#include "lib/net/url.h"
#include "protocol/accounts.h"
#include "protocol/agent.h"

#define SPACING (200 * USEC_PER_MSEC)
#define RETRY_PAUSE (2 * USEC_PER_SEC)
#define CONNECT_TIMEOUT (5 * USEC_PER_SEC)

static void note_root(Roster *roster, const char *failure) {
    if (!text_replace(&roster->root_failure, failure) || !failure)
        return;

    _cleanup_free_ char *message = xasprintf("Cannot give root the password in its Secret: %s", failure);
    resource_handle_announce(roster->cluster->handle, true, "RootPasswordFailed", message);
}

static void take_outcomes(Roster *roster, Json *outcomes) {
    Tenant *tenant;

    note_root(roster, json_get_string(outcomes, DESIRED_ACCOUNT_KEY_ROOT, "error"));
    LIST_FOREACH (tenant, &roster->tenants, link) {
        Json *outcome = tenant->sent ? json_get(outcomes, tenant->key) : NULL;
        const char *failure = json_get_string(outcome, "error");
        ApplyResult failed = json_get_bool(outcome, "usable") ? APPLY_PARTIAL : APPLY_FAILED;

        if (outcome)
            tenant_set_fate(tenant, failure ? failed : APPLY_DONE, failure);
    }
}

static void on_line(HttpRequest *request, const char *line, size_t size, void *userdata) {
    Roster *roster = userdata;
    Cluster *cluster = roster->cluster;
    _cleanup_json_ Json *answer = NULL;

    roster->arrived = true;
    cluster_schedule(cluster, 0);
    if (json_parse_within(line, size, JSON_COST_OF_MESSAGE, &answer, NULL) < 0 ||
        json_get_int(answer, "version") != ACCOUNTS_PROTOCOL_VERSION)
        return;

    const char *domain = json_get_string(answer, "domain");
    if (dns_name_is_valid(domain) && text_replace(&cluster->live.domain, domain))
        resource_handle_wake(cluster->handle);

    take_outcomes(roster, json_get(answer, "outcomes"));
    if (outcomes_are_final(json_get(answer, "outcomes")))
        http_request_free(TAKE_PTR(roster->request));
}

static void on_done(HttpRequest *request, const HttpResponse *response, void *userdata) {
    Roster *roster = userdata;
    bool too_large = response->status == 413;
    Tenant *tenant;

    LIST_FOREACH (tenant, &roster->tenants, link)
        if (tenant->sent && too_large)
            tenant_set_fate(tenant, APPLY_FAILED,
                            "The cluster's databases and users are more than 1 MiB together.");

    if (!too_large) {
        roster->due = true;
        roster->not_before = clock_monotonic() + RETRY_PAUSE;
    }
    http_request_free(TAKE_PTR(roster->request));
    cluster_schedule(roster->cluster, 0);
}

/* A paused cluster gets none, which also ends the agent's own checks. */
static char *format_wishes(Roster *roster) {
    _cleanup_free_ char *password = NULL;
    Json *wishes = json_new_object(), *root = roster->cluster->live.credentials[CREDENTIAL_ROOT];
    Tenant *tenant;

    if (!roster->paused && password_from_data(root, SECRET_KEY_ROOT_PASSWORD, &password, NULL) >= 0)
        json_set(wishes, DESIRED_ACCOUNT_KEY_ROOT,
                 JSON_OBJECT({"kind", json_string(DESIRED_ACCOUNT_KIND_ROOT)}, {"password", json_string(password)}));

    LIST_FOREACH (tenant, &roster->tenants, link) {
        Json *wish = NULL;

        tenant->sent = tenant->wish && !roster->paused &&
                       json_parse(tenant->wish, strlen(tenant->wish), &wish, NULL) >= 0;
        json_set(wishes, tenant->key, wish);
    }

    _cleanup_json_ Json *body =
        JSON_OBJECT({"version", json_int(ACCOUNTS_PROTOCOL_VERSION)}, {"wishes", wishes});
    return json_format(body);
}

static void courier_send(Roster *roster, const char *address) {
    _cleanup_free_ char *url = xasprintf("https://" AGENT_TLS_NAME ":%d" ACCOUNTS_PATH, AGENT_PORT);
    _cleanup_free_ char *endpoint = url_authority(address, AGENT_PORT), *body = format_wishes(roster);
    const HttpRequestOptions options = {
        .method = "PUT",
        .url = url,
        .connect_to = endpoint,
        .solitary = true, /* an idle connection costs more than the rest of a cluster */
        .content_type = "application/json",
        .body = body,
        .connect_timeout = CONNECT_TIMEOUT,
        .size_max = AGENT_MESSAGE_MAX,
        .on_line = on_line,
        .on_done = on_done,
        .userdata = roster,
    };

    http_request_free(roster->request);
    roster->request = http_request_new(roster->cluster->client, &options);
    roster->due = roster->arrived = false;
    roster->not_before = clock_monotonic() + SPACING;
}

static const Contact *open_primary(const Cluster *cluster) {
    const Record *record = &cluster->live.record;

    if (record->epoch == 0 || record->state != RECORD_SERVING || record->primary.member == MEMBER_NONE)
        return NULL;

    const Contact *contact = live_contact(&cluster->live, record->primary.member);
    return contact->connected && contact->report.writable && contact->report.record.epoch == record->epoch
               ? contact
               : NULL;
}

void courier_update(Cluster *cluster, bool may_write) {
    Roster *roster = cluster->roster;
    const Contact *primary = may_write && cluster->client ? open_primary(cluster) : NULL;
    usec_t now = clock_monotonic();

    if (roster->paused != cluster->paused || roster->deleted != cluster->deleted) {
        roster->paused = cluster->paused;
        roster->deleted = cluster->deleted;
        roster->due = true;
        roster_wake(roster);
    }

    /* An agent forgets its wishes when it restarts or stops leading. */
    if (!primary || roster->epoch != cluster->live.record.epoch) {
        http_request_free(TAKE_PTR(roster->request));
        roster->epoch = cluster->live.record.epoch;
        roster->due = true;
    }

    /* One after the other, lest the older wishes arrive last. */
    if (!primary || !roster->due || (roster->request && !roster->arrived))
        return;
    if (now < roster->not_before)
        cluster_step_after(cluster, roster->not_before - now);
    else
        courier_send(roster, primary->address);
}
