/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/accounts/reconciler.h"

#include <inttypes.h>

#include "cmd/mysqlop-agent/dns.h"
#include "cmd/mysqlop-agent/mysqld/login.h"
#include "lib/base/alloc.h"
#include "lib/base/json-cost.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/accounts/console.h"
#include "mysql/accounts/desired.h"
#include "mysql/accounts/privileges.h"
#include "protocol/accounts.h"

#define CHECK_PERIOD_USEC (30 * USEC_PER_SEC)
#define RETRY_PERIOD_USEC (5 * USEC_PER_SEC)

/* One pass over the desired accounts. */
typedef struct AccountsJob {
    char password[PASSWORD_SIZE];
    Json *desired;     /* by key */
    bool just_arrived; /* this is the first pass over them */
    bool daemon_waits; /* the daemon's request for exactly these is still open */

    Json *notes; /* by key: what desired_account_apply() keeps from one pass to the next */

    Json *outcomes; /* by key; NULL if the pass was cut short */
    char *failure;
} AccountsJob;

struct AccountReconciler {
    WorkerGroup *workers;
    const Identity *identity;
    Worker *worker; /* NULL while there are no desired accounts */
    Worker *killer;
    usec_t due_at;

    Json *incoming;     /* desired accounts that have not been handed to the job yet */
    HttpStream *stream; /* the response to the daemon's latest PUT, while it is open */
    char *sent;         /* the last line on that stream */
    char *root_password;
};

/* After a statement has failed: whether the connection still works, and mysqld still accepts writes. */
static bool can_go_on(Sql *sql) {
    _cleanup_rows_ SqlRows *rows = NULL;

    if (sql_query(sql, "SELECT 1 FROM DUAL WHERE NOT @@read_only AND NOT @@offline_mode", &rows, NULL) < 0)
        return false;
    return sql_rows_next(rows);
}

static int job_end_sessions(const AccountsJob *job, Json *account, Error *error) {
    const SqlLogin login = local_login(job->password);
    _cleanup_(sql_freep) Sql *sql = NULL;

    int r = sql_connect(&login, &sql, error);
    if (r < 0)
        return r;

    return desired_account_end_sessions(sql, account, error);
}

static Json *outcome_to_json(const ApplyOutcome *outcome, const char *failure) {
    _cleanup_free_ char *message = failure ? text_printable(failure) : NULL;
    _cleanup_free_ char *object = outcome->definer_of ? text_printable(outcome->definer_of) : NULL;

    return JSON_OBJECT({"usable", json_boolean(outcome->usable)},
                       {"foreign", outcome->foreign ? json_boolean(true) : NULL},
                       {"keepsOldPassword", outcome->keeps_old_password ? json_boolean(true) : NULL},
                       {"definerOf", json_string(object)},
                       {"error", json_string(message)});
}

static void log_change(const char *key, Json *account, const ApplyOutcome *outcome) {
    if (outcome->locked || outcome->definer_of)
        log_info("Locked the account of %s.", key);
    else if (json_get_bool(account, "drop"))
        log_info("Dropped what belonged to %s.", key);
    else
        log_info("Brought MySQL in line with %s.", key);
}

/* An error about this one account goes into `outcomes`. Only an error that ends the pass is returned. */
static int job_apply_one(AccountsJob *job, Sql *sql, const char *key, Json *account, Json *outcomes,
                         Error *error) {
    _cleanup_(apply_outcome_done) ApplyOutcome outcome = {};
    bool once = json_get_bool(account, "drop") || json_get_bool(account, "lock");

    /* A DROP or a lock is carried out once, and only while the daemon waits for it. Later on, the same name
     * may belong to another resource. */
    if (once && (json_get(account, "outcome") || !job->daemon_waits)) {
        json_set(outcomes, key, json_ref(json_get(account, "outcome")));
        return 0;
    }

    if (!json_get(job->notes, key))
        json_set(job->notes, key, json_new_object());

    int r = desired_account_apply(sql, account, json_get(job->notes, key), &outcome, error);
    if (r > 0)
        log_change(key, account, &outcome);
    if (r >= 0 && outcome.locked)
        r = job_end_sessions(job, account, error);
    if (r < 0 && !can_go_on(sql))
        return r;

    json_set(outcomes, key, outcome_to_json(&outcome, r < 0 ? error_message(error, r) : NULL));
    if (r >= 0 && once)
        json_set(account, "outcome", json_ref(json_get(outcomes, key)));
    error_done(error);
    return 0;
}

/* MySQL matches a login by the most specific host first, and an anonymous account matches any user name. So
 * the accounts that this drops would be matched in place of mysqlop's own, and would lock the other members
 * out. */
static void drop_shadowing_accounts(Sql *sql) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql,
                      "SELECT user, host FROM mysql.user "
                      "WHERE (user IN ('" ACCOUNT_MEMBER "', '" ACCOUNT_CONSOLE "') AND host <> '%') "
                      "OR (user IN ('" ACCOUNT_AGENT "', '" ACCOUNT_RECONCILER "') AND host <> 'localhost') "
                      "OR (user = '' AND host NOT IN ('', '%', 'localhost'))",
                      &rows, NULL);
    if (r < 0)
        return;

    while (sql_rows_next(rows)) {
        _cleanup_free_ char *account = account_quote(sql_rows_get(rows, "user"), sql_rows_get(rows, "host"));
        _cleanup_free_ char *printable = text_printable(account);
        _cleanup_error_ Error error = {};

        if (sql_run(sql, &error, "DROP USER IF EXISTS %s", account) < 0)
            log_warning("Cannot drop %s, which may hide an account of ours: %s", printable, error.message);
        else
            log_warning("Dropped %s, which could hide an account of ours.", printable);
    }
}

static int job_apply_all(AccountsJob *job, Json *outcomes, Error *error) {
    const SqlLogin login = {.user = ACCOUNT_RECONCILER, .password = job->password};
    _cleanup_(sql_freep) Sql *sql = NULL;

    int r = sql_connect(&login, &sql, error);
    if (r < 0)
        return r;

    /* Clients queue up behind a statement that waits for a metadata lock, so no statement may wait long. */
    r = sql_run(sql, error, "SET SESSION lock_wait_timeout = 1");
    if (r < 0)
        return r;

    /* For a paused cluster the daemon sends no accounts, not even root, and nothing may be changed. */
    if (json_get(job->desired, DESIRED_ACCOUNT_KEY_ROOT))
        drop_shadowing_accounts(sql);

    JSON_OBJECT_FOREACH (account, job->desired) {
        if (!json_object_is_type(account.value, json_type_object))
            continue;

        r = job_apply_one(job, sql, account.key, account.value, outcomes, error);
        if (r < 0)
            return r;
    }
    return 0;
}

static void job_run(void *userdata) {
    AccountsJob *job = userdata;
    _cleanup_json_ Json *outcomes = json_new_object();
    _cleanup_error_ Error error = {};

    int r = job_apply_all(job, outcomes, &error);

    /* A daemon that has just started sends more accounts with each PUT, as it gets to their resources. So the
     * notes on an account that is missing are dropped only at a later pass. */
    JSON_OBJECT_FOREACH (note, job->notes)
        if (!job->just_arrived && !json_get(job->desired, note.key))
            json_set(job->notes, note.key, NULL);

    json_unref(job->outcomes);
    job->outcomes = r < 0 ? NULL : TAKE_PTR(outcomes);
    if (text_replace(&job->failure, r < 0 ? error_message(&error, r) : NULL) && r < 0)
        log_warning("Cannot reconcile the databases and accounts for now: %s", job->failure);
}

static void job_destroy(void *userdata) {
    AccountsJob *job = userdata;

    json_unref(job->desired);
    json_unref(job->notes);
    json_unref(job->outcomes);
    free(job->failure);
    free(job);
}

static void send_outcomes(AccountReconciler *reconciler, Json *outcomes) {
    _cleanup_free_ char *domain = dns_read_cluster_domain(reconciler->identity->peer_domain);
    _cleanup_json_ Json *answer =
        JSON_OBJECT({"version", json_int(ACCOUNTS_PROTOCOL_VERSION)},
                                              {"revision", json_int(ACCOUNTS_REVISION)},
                                              {"domain", json_string(domain)},
                                              {"outcomes", json_ref(outcomes)});
    _cleanup_free_ char *line = json_format(answer);

    if (text_replace(&reconciler->sent, line))
        http_stream_send(reconciler->stream, line);
    if (apply_results_are_final(outcomes))
        http_stream_free(TAKE_PTR(reconciler->stream));
}

static void job_done(void *finished, void *userdata) {
    AccountsJob *job = finished;
    AccountReconciler *reconciler = userdata;
    bool final = job->outcomes && apply_results_are_final(job->outcomes);

    reconciler->due_at = clock_monotonic() + (final ? CHECK_PERIOD_USEC : RETRY_PERIOD_USEC);
    if (json_get_bool(job->outcomes, DESIRED_ACCOUNT_KEY_ROOT, "usable"))
        text_replace(&reconciler->root_password,
                     json_get_string(job->desired, DESIRED_ACCOUNT_KEY_ROOT, "password"));

    /* If newer accounts have come in meanwhile, the open stream is about those. */
    if (job->outcomes && reconciler->stream && !reconciler->incoming)
        send_outcomes(reconciler, job->outcomes);
}

static const WorkerType job_type = {sizeof(AccountsJob), job_run, job_done, job_destroy, .notifies = true};

/* Kills the sessions of the reconciler's account. The job is just the agent's password. */
static void killer_run(void *password) {
    const SqlLogin login = local_login(password);
    _cleanup_(sql_freep) Sql *sql = NULL;
    _cleanup_rows_ SqlRows *rows = NULL;

    if (sql_connect(&login, &sql, NULL) < 0)
        return;
    if (sql_query(sql,
                  "SELECT processlist_id AS id FROM performance_schema.threads "
                  "WHERE processlist_user = '" ACCOUNT_RECONCILER "'",
                  &rows, NULL) < 0)
        return;

    while (sql_rows_next(rows))
        (void) sql_run(sql, NULL, "KILL %" PRIu64, sql_rows_get_number(rows, "id"));
}

static const WorkerType killer_type = {PASSWORD_SIZE, killer_run, .destroy = free};

/* The desired accounts are forgotten, since they may be out of date by the time that this member is the
 * primary again. A statement that is under way is killed, since it would hold up the drain of the commits. */
static void stop_reconciling(AccountReconciler *reconciler, const char *password) {
    if (reconciler->worker && !worker_job(reconciler->worker)) {
        char *job = worker_ensure(reconciler->workers, &killer_type, NULL, &reconciler->killer);

        if (job) {
            memcpy(job, password, PASSWORD_SIZE);
            worker_start(reconciler->killer);
        }
    }

    worker_free(TAKE_PTR(reconciler->worker));
    json_unref(TAKE_PTR(reconciler->incoming));
    http_stream_free(TAKE_PTR(reconciler->stream));
}

void account_reconciler_update(AccountReconciler *reconciler, usec_t now, const Member *member,
                               const char *password) {
    if (!reconciler->worker && !reconciler->incoming)
        return;
    if (!member_is_primary(member) || member->shutdown == SHUTDOWN_STOPPING)
        return stop_reconciling(reconciler, password);
    if (member->server.access != ACCESS_OPEN || (!reconciler->incoming && now < reconciler->due_at))
        return;

    AccountsJob *job = worker_ensure(reconciler->workers, &job_type, reconciler, &reconciler->worker);
    if (!job)
        return;

    job->just_arrived = reconciler->incoming;
    if (reconciler->incoming) {
        json_unref(job->desired);
        job->desired = TAKE_PTR(reconciler->incoming);
    }
    if (!job->notes)
        job->notes = json_new_object();
    job->daemon_waits = reconciler->stream;
    memcpy(job->password, password, sizeof(job->password));
    worker_start(reconciler->worker);
}

static void on_stream_gone(HttpStream *stream, void *userdata) {
    AccountReconciler *reconciler = userdata;

    http_stream_free(TAKE_PTR(reconciler->stream));
}

void account_reconciler_accept(AccountReconciler *reconciler, HttpCall *call, bool is_primary) {
    _cleanup_json_ Json *json = NULL;
    size_t size;

    const char *body = http_call_body(call, &size);
    if (json_parse_within(body, size, JSON_COST_OF_DOCUMENT, &json, NULL) < 0 ||
        json_get_int(json, "version") != ACCOUNTS_PROTOCOL_VERSION ||
        !json_object_is_type(json_get(json, "wishes"), json_type_object))
        return http_call_reply(call, 400, NULL, NULL);
    if (!is_primary)
        return http_call_reply(call, 409, NULL, NULL);

    /* A deep copy, since no JSON may be shared between threads. */
    json_unref(reconciler->incoming);
    reconciler->incoming = json_copy(json_get(json, "wishes"));

    free(TAKE_PTR(reconciler->sent));
    http_stream_free(reconciler->stream);
    reconciler->stream = http_call_stream(call, "application/x-ndjson", on_stream_gone, reconciler);

    /* The empty line tells the daemon that the accounts have arrived. */
    http_stream_send(reconciler->stream, "");
    notifier_call(&reconciler->workers->notifier);
}

char *account_reconciler_collect_root_password(AccountReconciler *reconciler) {
    return TAKE_PTR(reconciler->root_password);
}

AccountReconciler *account_reconciler_new(WorkerGroup *workers, const Identity *identity) {
    AccountReconciler *reconciler = new0(AccountReconciler, 1);

    *reconciler = (AccountReconciler){.workers = workers, .identity = identity};
    return reconciler;
}

void account_reconciler_free(AccountReconciler *reconciler) {
    if (!reconciler)
        return;

    worker_free(reconciler->worker);
    worker_free(reconciler->killer);
    json_unref(reconciler->incoming);
    http_stream_free(reconciler->stream);
    free(reconciler->sent);
    free(reconciler->root_password);
    free(reconciler);
}
