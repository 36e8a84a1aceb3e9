/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/accounts/reconciler.h"

#include <inttypes.h>

#include "cmd/mysqlop-agent/mysqld/secrets.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/json-cost.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/accounts/desired.h"
#include "mysql/accounts/privileges.h"
#include "protocol/accounts.h"

#define CHECK_PERIOD_USEC (30 * USEC_PER_SEC)
#define RETRY_PERIOD_USEC (5 * USEC_PER_SEC)
#define RESOLVER_SIZE_MAX ((size_t) 64 * 1024)

/* One pass over the wishes. */
typedef struct Round {
    char password[PASSWORD_SIZE];
    Json *wishes;
    Json *notes;  /* by key */
    bool fresh;   /* they have only just come */
    bool awaited; /* the daemon still asks for just these */

    Json *outcomes; /* NULL if the round was cut short */
    char *failure;
} Round;

struct Steward {
    Worker *worker;
    Worker *interrupter;
    Json *incoming; /* wishes that wait for the worker */
    HttpStream *stream;
    char *sent;
    usec_t due_at;
};

/* Whether what failed was this statement, and not the connection or the right to write. */
static bool can_go_on(Sql *sql) {
    _cleanup_rows_ SqlRows *rows = NULL;

    return sql_query(sql, "SELECT 1 FROM DUAL WHERE NOT @@read_only AND NOT @@offline_mode", &rows, NULL) >=
               0 &&
           sql_rows_next(rows);
}

static int round_fulfil(Round *round, Sql *sql, const char *key, Json *wish, Json *outcomes, Error *error) {
    bool drop = json_get_bool(wish, "drop"), usable = false;
    int r = 0;

    if (!json_get(round->notes, key))
        json_set(round->notes, key, json_new_object());

    /* Dropping is done once, and only while it is being asked for: by later, the name may be another's. */
    if (drop && !json_get_bool(wish, "dropped") && !round->awaited)
        return 0;
    if (!json_get_bool(wish, "dropped"))
        r = desired_account_apply(sql, wish, json_get(round->notes, key), &usable, error);
    if (r < 0 && !can_go_on(sql))
        return r;

    if (r >= 0 && drop)
        json_set(wish, "dropped", json_boolean(true));
    if (r > 0)
        log_info("%s %s.", drop ? "Dropped what belonged to" : "Brought MySQL in line with", key);

    _cleanup_free_ char *message = r < 0 ? text_printable(error_message(error, r)) : NULL;
    json_set(outcomes, key, JSON_OBJECT({"usable", json_boolean(usable)}, {"error", json_string(message)}));
    error_done(error);
    return 0;
}

/* MySQL picks an account by its host first, and a nameless one fits any name. So one of these would be
 * picked in place of ours, and lock the other members out. */
static void drop_shadows(Sql *sql) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql,
                      "SELECT user, host FROM mysql.user WHERE (user = '" ACCOUNT_MEMBER "' AND host <> '%') "
                      "OR (user IN ('" ACCOUNT_AGENT "', '" ACCOUNT_RECONCILER "') AND host <> 'localhost') "
                      "OR (user = '' AND host NOT IN ('', '%', 'localhost'))",
                      &rows, NULL);
    while (r >= 0 && sql_rows_next(rows)) {
        _cleanup_free_ char *account = account_quote(sql_rows_get(rows, "user"), sql_rows_get(rows, "host"));
        _cleanup_free_ char *printable = text_printable(account);
        _cleanup_error_ Error error = {};

        if (sql_run(sql, &error, "DROP USER IF EXISTS %s", account) < 0)
            log_warning("Cannot drop %s, which may hide an account of ours: %s", printable, error.message);
        else
            log_warning("Dropped %s, which could hide an account of ours.", printable);
    }
}

static void round_run(void *job) {
    Round *round = job;
    const SqlLogin login = {.user = ACCOUNT_RECONCILER, .password = round->password};
    _cleanup_json_ Json *outcomes = json_new_object();
    _cleanup_error_ Error error = {};
    _cleanup_(sql_freep) Sql *sql = NULL;

    /* Clients queue behind a statement that waits for a lock. */
    int r = sql_connect(&login, &sql, &error);
    if (r >= 0)
        r = sql_run(sql, &error, "SET SESSION lock_wait_timeout = 1");
    if (r >= 0 && json_get(round->wishes, DESIRED_ACCOUNT_KEY_ROOT)) /* a paused cluster has no wish */
        drop_shadows(sql);
    JSON_OBJECT_FOREACH (wish, round->wishes)
        if (r >= 0 && json_object_is_type(wish.value, json_type_object))
            r = round_fulfil(round, sql, wish.key, wish.value, outcomes, &error);

    /* A daemon that has just started sends its wishes bit by bit. */
    JSON_OBJECT_FOREACH (note, round->notes)
        if (!round->fresh && !json_get(round->wishes, note.key))
            json_set(round->notes, note.key, NULL);

    json_unref(round->outcomes);
    round->outcomes = r < 0 ? NULL : TAKE_PTR(outcomes);
    if (text_replace(&round->failure, r < 0 ? error_message(&error, r) : NULL) && r < 0)
        log_warning("Cannot look after the accounts for now: %s", round->failure);
}

static void round_destroy(void *job) {
    Round *round = job;

    json_unref(round->wishes);
    json_unref(round->notes);
    json_unref(round->outcomes);
    free(round->failure);
    free(round);
}

char *resolver_domain(const char *text, const char *peer_domain) {
    const char *dot = strchr(peer_domain, '.');
    _cleanup_free_ char *prefix = xasprintf("%s.", dot ? dot + 1 : peer_domain);
    _cleanup_strv_ char **words = strv_split(text, " \t\r\n");

    STRV_FOREACH (word, words) {
        const char *domain = text_skip_prefix(*word, prefix);

        if (!isempty(domain))
            return xstrndup(domain, strlen(domain) - text_has_suffix(domain, "."));
    }
    return NULL;
}

static void steward_answer(Agent *agent, Json *outcomes) {
    Steward *steward = agent->steward;
    _cleanup_free_ char *resolver = NULL;

    (void) file_read("/etc/resolv.conf", RESOLVER_SIZE_MAX, &resolver, NULL);
    _cleanup_free_ char *domain = resolver_domain(strempty(resolver), agent->peer_domain);
    _cleanup_json_ Json *answer =
        JSON_OBJECT({"version", json_int(ACCOUNTS_PROTOCOL_VERSION)},
                                              {"domain", json_string(domain)},
                                              {"outcomes", json_ref(outcomes)});
    _cleanup_free_ char *line = json_format(answer);

    if (text_replace(&steward->sent, line))
        http_stream_send(steward->stream, line);
    if (outcomes_are_final(outcomes))
        http_stream_free(TAKE_PTR(steward->stream));
}

static void round_done(void *job, void *userdata) {
    Round *round = job;
    Agent *agent = userdata;
    Steward *steward = agent->steward;
    bool final = round->outcomes && outcomes_are_final(round->outcomes);

    steward->due_at = clock_monotonic() + (final ? CHECK_PERIOD_USEC : RETRY_PERIOD_USEC);
    if (json_get_bool(round->outcomes, DESIRED_ACCOUNT_KEY_ROOT, "usable"))
        secrets_offer_root(agent, json_get_string(round->wishes, DESIRED_ACCOUNT_KEY_ROOT, "password"));
    if (round->outcomes && steward->stream && !steward->incoming)
        steward_answer(agent, round->outcomes);
    agent_update(agent);
}

static const WorkerType round_type = {round_run, round_done, round_destroy};

static void interrupt_run(void *password) {
    const SqlLogin login = local_login(password);
    _cleanup_(sql_freep) Sql *sql = NULL;
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_connect(&login, &sql, NULL);
    if (r >= 0)
        r = sql_query(sql,
                      "SELECT processlist_id AS id FROM performance_schema.threads "
                      "WHERE processlist_user = '" ACCOUNT_RECONCILER "'",
                      &rows, NULL);
    while (r >= 0 && sql_rows_next(rows))
        (void) sql_run(sql, NULL, "KILL %" PRIu64, sql_rows_get_number(rows, "id"));
}

static void interrupt_done(void *password, void *userdata) {
}

static const WorkerType interrupt_type = {interrupt_run, interrupt_done, free};

/* Wishes are forgotten, since they may be out of date by the time that this member leads again. A statement
 * that is under way would hold up the drain. */
static void steward_resign(Agent *agent) {
    Steward *steward = agent->steward;

    if (steward->worker && !worker_job(steward->worker)) {
        char *password = agent_idle_job(agent, &interrupt_type, PASSWORD_SIZE, &steward->interrupter);

        if (password) {
            memcpy(password, agent->supervisor.password, PASSWORD_SIZE);
            worker_start(steward->interrupter);
        }
    }

    worker_free(TAKE_PTR(steward->worker));
    json_unref(TAKE_PTR(steward->incoming));
    http_stream_free(TAKE_PTR(steward->stream));
}

void steward_update(Agent *agent) {
    Steward *steward = agent->steward;
    const Member *member = &agent->member;

    if (!steward || (!steward->worker && !steward->incoming))
        return;
    if (!member_leads(member) || member->handover_expired)
        return steward_resign(agent);
    if (member->server.access != ACCESS_OPEN || (!steward->incoming && agent->now < steward->due_at))
        return;

    Round *round = agent_idle_job(agent, &round_type, sizeof(Round), &steward->worker);
    if (!round)
        return;

    round->fresh = steward->incoming;
    if (steward->incoming) {
        json_unref(round->wishes);
        round->wishes = TAKE_PTR(steward->incoming);
    }
    round->notes = round->notes ?: json_new_object();
    round->awaited = steward->stream;
    memcpy(round->password, agent->supervisor.password, sizeof(round->password));
    worker_start(steward->worker);
}

static void on_gone(HttpStream *stream, void *userdata) {
    Steward *steward = userdata;

    http_stream_free(TAKE_PTR(steward->stream));
}

void steward_take_wishes(Agent *agent, HttpCall *call) {
    _cleanup_json_ Json *json = NULL;
    size_t size;

    const char *body = http_call_body(call, &size);
    if (json_parse_within(body, size, JSON_COST_OF_DOCUMENT, &json, NULL) < 0 ||
        json_get_int(json, "version") != ACCOUNTS_PROTOCOL_VERSION ||
        !json_object_is_type(json_get(json, "wishes"), json_type_object))
        return http_call_reply(call, 400, NULL, NULL);
    if (agent->volume_failure || !member_leads(&agent->member))
        return http_call_reply(call, 409, NULL, NULL);

    Steward *steward = agent->steward = agent->steward ?: new0(Steward, 1);
    json_unref(steward->incoming);
    steward->incoming = json_copy(json_get(json, "wishes")); /* another thread must share none of it */

    free(TAKE_PTR(steward->sent));
    http_stream_free(steward->stream);
    steward->stream = http_call_stream(call, "application/x-ndjson", on_gone, steward);
    http_stream_send(steward->stream, ""); /* they have arrived */
    agent_update(agent);
}

void steward_free(Steward *steward) {
    if (!steward)
        return;

    worker_free(steward->worker);
    worker_free(steward->interrupter);
    json_unref(steward->incoming);
    http_stream_free(steward->stream);
    free(steward->sent);
    free(steward);
}
