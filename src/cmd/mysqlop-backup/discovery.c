/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/discovery.h"

#include <netdb.h>

#include "cmd/mysqlop-backup/failure.h"
#include "lib/base/alloc.h"
#include "lib/base/json-cost.h"
#include "lib/base/text.h"
#include "lib/net/http-client.h"
#include "lib/net/url.h"
#include "mysql/accounts/system.h"
#include "protocol/desired-state.h"

#define TIMEOUT_USEC (5 * USEC_PER_SEC)

DEFINE_CLEANUP(struct addrinfo *, freeaddrinfo)

/* One refresh, with a query to each agent. */
typedef struct Poll {
    Discovery *discovery;
    const char *record_id;
    size_t pending, answered;
} Poll;

typedef struct AgentQuery {
    Poll *poll;
    const char *address;
    HttpRequest *request;
} AgentQuery;

void discovery_done(Discovery *discovery) {
    strv_free(discovery->addresses);
    record_done(&discovery->record);
    gtid_set_done(&discovery->upstream_executed);
    *discovery = (Discovery){};
}

static void resolve(Discovery *discovery, const char *names) {
    _cleanup_strv_ char **hosts = strv_split(names, ","), **addresses = NULL;

    STRV_FOREACH (host, hosts) {
        _cleanup_(freeaddrinfop) struct addrinfo *list = NULL;

        if (getaddrinfo(*host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &list) != 0)
            continue;
        for (const struct addrinfo *info = list; info && strv_length(addresses) < DISCOVERY_MEMBERS_MAX;
             info = info->ai_next) {
            char address[ADDRESS_SIZE];

            if (getnameinfo(info->ai_addr, info->ai_addrlen, address, sizeof(address), NULL, 0,
                            NI_NUMERICHOST) == 0)
                strv_append(&addresses, address);
        }
    }
    if (addresses) {
        strv_free(discovery->addresses);
        discovery->addresses = TAKE_PTR(addresses);
    }
}

static void note_upstream(Discovery *discovery, Json *upstream) {
    int64_t time = json_get_int(upstream, "timeUSec");
    const char *executed = json_get_string(upstream, "executed");

    if (time > (int64_t) discovery->upstream_time && executed &&
        gtid_set_parse(executed, &discovery->upstream_executed) >= 0)
        discovery->upstream_time = (usec_t) time;
}

static void on_answer(HttpRequest *request, const HttpResponse *response, void *userdata) {
    AgentQuery *query = userdata;
    Poll *poll = query->poll;
    Discovery *discovery = poll->discovery;
    _cleanup_json_ Json *json = NULL;
    _cleanup_desired_state_ DesiredState desired = {};

    poll->pending--;
    if (response->result < 0 || response->status != 200 ||
        json_parse_within(response->body, response->size, JSON_COST_OF_MESSAGE, &json, NULL) < 0 ||
        desired_state_from_json(json, &desired, NULL) < 0 || !streq(desired.record.cluster, poll->record_id))
        return;

    poll->answered++;
    if (desired.record.epoch > discovery->record.epoch)
        record_assign(&discovery->record, &desired.record);
    note_upstream(discovery, json_get(json, "self", "upstream"));

    const char *uuid = json_get_string(json, "self", "uuid");
    int64_t member = json_as_int(json_get(json, "self", "member"), MEMBER_NONE);
    if (!uuid_is_valid(uuid) || member < 0 || member >= MEMBERS_MAX)
        return;

    DiscoveredMember *found = &discovery->members[discovery->count++];
    *found =
        (DiscoveredMember){.instance.member = (int) member, .ready = json_get_bool(json, "self", "ready")};
    memcpy(found->instance.uuid, uuid, UUID_SIZE);
    memcpy(found->instance.address, query->address, strlen(query->address));
}

static int client_new(const Config *config, sd_event *event, HttpClient **ret, Error *error) {
    _cleanup_(tls_secret_done) TlsSecret tls = {};

    int r = tls_secret_read(config, &tls, error);
    if (r < 0)
        return r;

    return http_client_new(event, &(HttpClientOptions){tls.ca, tls.certificate, tls.key}, ret, error);
}

static void query_send(HttpClient *client, AgentQuery *query) {
    _cleanup_free_ char *endpoint = url_authority(query->address, AGENT_PORT);
    _cleanup_free_ char *url =
        xasprintf("https://" AGENT_TLS_NAME ":%d" AGENT_PATH_DESIRED_STATE, AGENT_PORT);

    query->poll->pending++;
    query->request = http_request_new(client, &(HttpRequestOptions){
                                                  .url = url,
                                                  .connect_to = endpoint,
                                                  .timeout = TIMEOUT_USEC,
                                                  .size_max = AGENT_MESSAGE_MAX,
                                                  .on_done = on_answer,
                                                  .userdata = query,
                                              });
}

static void wait_for_answers(sd_event *event, const Poll *poll, usec_t grace) {
    while (poll->pending > 0 && poll->answered == 0)
        if (sd_event_run(event, USEC_INFINITY) < 0)
            return;

    for (usec_t now = clock_monotonic(), end = now + grace; poll->pending > 0 && now < end;
         now = clock_monotonic())
        if (sd_event_run(event, end - now) < 0)
            return;
}

int discovery_refresh(Discovery *discovery, const Config *config, usec_t grace, Error *error) {
    _cleanup_(sd_event_unrefp) sd_event *event = NULL;
    _cleanup_(http_client_unrefp) HttpClient *client = NULL;
    AgentQuery queries[DISCOVERY_MEMBERS_MAX] = {};
    Poll poll = {discovery, config->record_id};

    if (sd_event_new(&event) < 0 || client_new(config, event, &client, error) < 0)
        return error_wrap(error, FAILURE_SOURCE, "cannot query the members' agents");

    resolve(discovery, config->peers);
    discovery->count = 0;
    for (size_t i = 0; i < strv_length(discovery->addresses); i++) {
        queries[i] = (AgentQuery){&poll, discovery->addresses[i]};
        query_send(client, &queries[i]);
    }

    wait_for_answers(event, &poll, grace);

    ARRAY_FOREACH (query, queries, DISCOVERY_MEMBERS_MAX)
        http_request_free(query->request);
    if (poll.answered == 0)
        return error_set(error, FAILURE_SOURCE, "no member of the cluster answers at %s", config->peers);
    return 0;
}

Instance discovery_primary(const Discovery *discovery) {
    ARRAY_FOREACH (member, discovery->members, discovery->count)
        if (streq(member->instance.uuid, discovery->record.primary.uuid))
            return member->instance;
    return discovery->record.primary;
}

static int log_in(const Config *config, const Instance *instance, usec_t timeout, Sql **ret, Error *error) {
    _cleanup_free_ char *key = NULL;
    char password[PASSWORD_SIZE];

    int r = secret_read(config->secrets, "replication-key", &key, NULL, error);
    if (r < 0)
        return r;

    accounts_member_password(key, instance->uuid, password);
    const SqlLogin login = {
        .address = instance->address,
        .user = ACCOUNT_MEMBER,
        .password = password,
        .timeout = timeout,
        .tls_directory = config->secrets,
    };
    return sql_connect(&login, ret, error);
}

int instance_connect(const Config *config, const Instance *instance, usec_t timeout, Sql **ret,
                     Error *error) {
    if (log_in(config, instance, timeout, ret, error) < 0)
        return error_wrap(error, FAILURE_SOURCE, "cannot log in to member %d", instance->member);
    return 0;
}
