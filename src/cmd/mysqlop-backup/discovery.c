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

typedef struct Round {
    Discovery *discovery;
    const char *record_id;
    size_t pending, answered;
} Round;

typedef struct Question {
    Round *round;
    const char *address;
    HttpRequest *request;
} Question;

void discovery_done(Discovery *discovery) {
    strv_free(discovery->addresses);
    record_done(&discovery->record);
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

static void on_answer(HttpRequest *request, const HttpResponse *response, void *userdata) {
    Question *question = userdata;
    Round *round = question->round;
    Discovery *discovery = round->discovery;
    _cleanup_json_ Json *json = NULL;
    _cleanup_desired_state_ DesiredState desired = {};

    round->pending--;
    if (response->result < 0 || response->status != 200 ||
        json_parse_within(response->body, response->size, JSON_COST_OF_MESSAGE, &json, NULL) < 0 ||
        desired_state_from_json(json, &desired, NULL) < 0 || !streq(desired.record.cluster, round->record_id))
        return;

    round->answered++;
    if (desired.record.epoch > discovery->record.epoch)
        record_assign(&discovery->record, &desired.record);

    const char *uuid = json_get_string(json, "self", "uuid");
    int64_t member = json_as_int(json_get(json, "self", "member"), MEMBER_NONE);
    if (!uuid_is_valid(uuid) || member < 0 || member >= MEMBERS_MAX)
        return;

    DiscoveredMember *found = &discovery->members[discovery->count++];
    *found =
        (DiscoveredMember){.instance.member = (int) member, .ready = json_get_bool(json, "self", "ready")};
    memcpy(found->instance.uuid, uuid, UUID_SIZE);
    memcpy(found->instance.address, question->address, strlen(question->address));
}

static int client_new(const Config *config, sd_event *event, HttpClient **ret, Error *error) {
    _cleanup_(tls_files_done) TlsFiles tls = {};

    int r = tls_files_read(config, &tls, error);
    return r < 0 ? r
                 : http_client_new(event, &(HttpClientOptions){tls.ca, tls.certificate, tls.key}, ret, error);
}

static void ask(HttpClient *client, Question *question) {
    _cleanup_free_ char *endpoint = url_authority(question->address, AGENT_PORT);
    _cleanup_free_ char *url =
        xasprintf("https://" AGENT_TLS_NAME ":%d" AGENT_PATH_DESIRED_STATE, AGENT_PORT);

    question->round->pending++;
    question->request = http_request_new(client, &(HttpRequestOptions){
                                                     .url = url,
                                                     .connect_to = endpoint,
                                                     .timeout = TIMEOUT_USEC,
                                                     .size_max = AGENT_MESSAGE_MAX,
                                                     .on_done = on_answer,
                                                     .userdata = question,
                                                 });
}

int discovery_refresh(Discovery *discovery, const Config *config, usec_t grace, Error *error) {
    _cleanup_(sd_event_unrefp) sd_event *event = NULL;
    _cleanup_(http_client_unrefp) HttpClient *client = NULL;
    Question questions[DISCOVERY_MEMBERS_MAX] = {};
    Round round = {discovery, config->record_id};

    int r = sd_event_new(&event);
    if (r >= 0)
        r = client_new(config, event, &client, error);
    if (r < 0)
        return error_wrap(error, FAILURE_SOURCE, "cannot ask the members");

    resolve(discovery, config->peers);
    discovery->count = 0;
    for (size_t i = 0; i < strv_length(discovery->addresses); i++) {
        questions[i] = (Question){&round, discovery->addresses[i]};
        ask(client, &questions[i]);
    }

    while (r >= 0 && round.pending > 0 && round.answered == 0)
        r = sd_event_run(event, USEC_INFINITY);
    for (usec_t now = clock_monotonic(), end = now + grace; r >= 0 && round.pending > 0 && now < end;
         now = clock_monotonic())
        r = sd_event_run(event, end - now);

    ARRAY_FOREACH (question, questions, DISCOVERY_MEMBERS_MAX)
        http_request_free(question->request);
    if (round.answered == 0)
        return error_set(error, FAILURE_SOURCE, "no member of the cluster answers at %s", config->peers);
    return 0;
}

Instance discovery_primary(const Discovery *discovery) {
    ARRAY_FOREACH (member, discovery->members, discovery->count)
        if (streq(member->instance.uuid, discovery->record.primary.uuid))
            return member->instance;
    return discovery->record.primary;
}

int instance_connect(const Config *config, const Instance *instance, usec_t timeout, Sql **ret,
                     Error *error) {
    _cleanup_free_ char *key = NULL;
    char password[PASSWORD_SIZE];

    int r = secret_read(config->secrets, "replication-key", &key, NULL, error);
    if (r >= 0) {
        accounts_member_password(key, instance->uuid, password);
        r = sql_connect(&(SqlLogin){.address = instance->address,
                                    .user = ACCOUNT_MEMBER,
                                    .password = password,
                                    .timeout = timeout,
                                    .tls_directory = config->secrets},
                        ret, error);
    }
    return r < 0 ? error_wrap(error, FAILURE_SOURCE, "cannot log in to member %d", instance->member) : 0;
}

void server_position_done(ServerPosition *position) {
    gtid_set_done(&position->executed);
    gtid_set_done(&position->purged);
}

int server_position_read(Sql *sql, ServerPosition *ret, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    if (sql_query(
            sql,
            "SELECT NOT (@@read_only OR @@offline_mode) AS open, @@global.gtid_executed AS executed, "
            "@@global.gtid_purged AS purged, TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) AS time",
            &rows, error) < 0)
        return FAILURE_SOURCE;
    if (!sql_rows_next(rows) || gtid_set_parse(sql_rows_get(rows, "executed"), &ret->executed) < 0 ||
        gtid_set_parse(sql_rows_get(rows, "purged"), &ret->purged) < 0)
        return error_set(error, FAILURE_SOURCE, "the server's GTIDs cannot be read");

    ret->writable = sql_rows_get_number(rows, "open") > 0;
    ret->time = sql_rows_get_number(rows, "time");
    return 0;
}
