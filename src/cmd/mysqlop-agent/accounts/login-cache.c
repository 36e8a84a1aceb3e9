/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/accounts/login-cache.h"

#include <unistd.h>

#include "cmd/mysqlop-agent/mysqld/login.h"
#include "lib/base/alloc.h"
#include "lib/base/json-cost.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/accounts/login.h"
#include "protocol/accounts.h"

#define POLL_USEC (200 * USEC_PER_MSEC)

/* A counter moves when its statement begins, and the cache is emptied when the statement ends. So each move
 * leads to a second round of logins, this much later. Accounts that are pending are looked at as often. */
#define REPEAT_USEC USEC_PER_SEC

/* A new password empties the account's entry, and clients with the old one fail until it is back. So after
 * new logins have arrived, the thread watches for the change without a pause. */
#define EAGER_USEC (3 * USEC_PER_SEC)
#define EAGER_POLL_USEC (5 * USEC_PER_MSEC)

typedef struct LoginJob {
    char password[PASSWORD_SIZE];
    char address[ADDRESS_SIZE];
    char *id;
    Json *logins; /* by key */
    bool eager;

    Sql *sql;
    Json *memos;  /* by key: what login_fill_cache() keeps */
    Json *cached; /* by key: the login as it was when login_fill_cache() last succeeded */
    uint64_t evictions;
    usec_t all_due_at, pending_due_at;

    char *public_key;
    char *failure;
} LoginJob;

struct LoginCache {
    WorkerGroup *workers;
    const Identity *identity;
    Worker *worker;
    usec_t started_at, eager_until;

    Json *incoming; /* logins that have not been handed to the job yet */
    char *received_id;

    /* Copies of the job's results, for the report. */
    char *checked_id;
    Json *pending;
    char *public_key;
};

static bool job_is_pending(const LoginJob *job, const char *key) {
    return !json_equal(json_get(job->cached, key), json_get(job->logins, key));
}

static int job_fill(LoginJob *job, bool all, Error *error) {
    JSON_OBJECT_FOREACH (login, job->logins) {
        if (worker_is_abandoned())
            return 0;
        if (!all && !job_is_pending(job, login.key))
            continue;
        if (!json_get(job->memos, login.key))
            json_set(job->memos, login.key, json_new_object());

        int r = login_fill_cache(job->sql, login.value, job->address, json_get(job->memos, login.key), error);
        if (r < 0)
            return r;
        json_set(job->cached, login.key, r > 0 ? json_ref(login.value) : NULL);
    }
    return 0;
}

static int job_connect(LoginJob *job, Error *error) {
    const SqlLogin login = local_login(job->password);
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_connect(&login, &job->sql, error);
    if (r < 0)
        return r;

    r = sql_query(job->sql, "SHOW GLOBAL STATUS LIKE 'Caching\\_sha2\\_password\\_rsa\\_public\\_key'", &rows,
                  error);
    if (r < 0)
        return r;

    sql_rows_next(rows);
    text_replace(&job->public_key, sql_rows_get(rows, "Value"));
    job->evictions = UINT64_MAX;
    return 0;
}

static int job_check(LoginJob *job, Error *error) {
    usec_t now = clock_monotonic();
    uint64_t evictions;

    int r = job->sql ? 0 : job_connect(job, error);
    if (r < 0)
        return r;

    r = login_count_evictions(job->sql, &evictions, error);
    if (r < 0)
        return r;

    bool moved = evictions != job->evictions;
    job->evictions = evictions;
    if (moved || job->eager || now >= job->pending_due_at) {
        job->pending_due_at = now + REPEAT_USEC;
        r = job_fill(job, /* all= */ false, error);
        if (r < 0)
            return r;
    }
    if (!moved && now < job->all_due_at)
        return 0;

    r = job_fill(job, /* all= */ true, error);
    job->all_due_at = moved ? clock_monotonic() + REPEAT_USEC : USEC_INFINITY;
    return r;
}

static void job_run(void *userdata) {
    LoginJob *job = userdata;
    _cleanup_error_ Error error = {};

    if (job->eager)
        usleep(EAGER_POLL_USEC);

    /* A connection that breaks is no news: mysqld has stopped, and the monitor says so. */
    bool was_connected = job->sql;
    int r = job_check(job, &error);
    if (r < 0)
        sql_free(TAKE_PTR(job->sql));
    if (text_replace(&job->failure, r < 0 && !was_connected ? error_message(&error, r) : NULL) &&
        job->failure)
        log_warning("Cannot cache the accounts' passwords for now: %s", job->failure);
}

static void job_done(void *finished, void *userdata) {
    LoginJob *job = finished;
    LoginCache *cache = userdata;
    _cleanup_json_ Json *pending = NULL;

    JSON_OBJECT_FOREACH (login, job->logins) {
        if (!job_is_pending(job, login.key))
            continue;
        if (!pending)
            pending = json_new_array();
        json_append(pending, json_string(login.key));
    }

    bool changed = !json_equal(pending, cache->pending);
    changed |= text_replace(&cache->checked_id, job->id);
    changed |= text_replace(&cache->public_key, job->public_key);
    json_unref(cache->pending);
    cache->pending = TAKE_PTR(pending);

    if (changed || job->eager || cache->incoming)
        notifier_call(&cache->workers->notifier);
}

static void job_destroy(void *userdata) {
    LoginJob *job = userdata;

    sql_free(job->sql);
    free(job->id);
    json_unref(job->logins);
    json_unref(job->memos);
    json_unref(job->cached);
    free(job->public_key);
    free(job->failure);
    free(job);
}

static const WorkerType job_type = {sizeof(LoginJob), job_run, job_done, job_destroy};

static void job_take_logins(LoginJob *job, const char *id, Json *logins) {
    text_replace(&job->id, id);
    json_unref(job->logins);
    job->logins = logins;
    job->pending_due_at = 0;

    JSON_OBJECT_FOREACH (memo, job->memos)
        if (!json_get(logins, memo.key)) {
            json_set(job->cached, memo.key, NULL);
            json_set(job->memos, memo.key, NULL);
        }
}

void login_cache_update(LoginCache *cache, usec_t now, const MysqldProcess *process) {
    if (process->state != MYSQLD_RUNNING) {
        free(TAKE_PTR(cache->checked_id));
        return;
    }

    LoginJob *job = worker_ensure(cache->workers, &job_type, cache, &cache->worker);
    if (!job)
        return;

    /* Each start of mysqld has another password, and begins with an empty cache. */
    bool restarted = !streq(job->password, process->password);
    job->eager = cache->pending && now < cache->eager_until;
    if (!restarted && !cache->incoming && !job->eager && time_since(now, cache->started_at) < POLL_USEC)
        return;

    if (restarted) {
        memcpy(job->password, process->password, sizeof(job->password));
        memcpy(job->address, cache->identity->address, sizeof(job->address));
        sql_free(TAKE_PTR(job->sql));
        json_unref(job->cached);
        job->cached = json_new_object();
    }
    if (!job->memos)
        job->memos = json_new_object();
    if (cache->incoming)
        job_take_logins(job, cache->received_id, TAKE_PTR(cache->incoming));

    cache->started_at = now;
    worker_start(cache->worker);
}

void login_cache_accept(LoginCache *cache, HttpCall *call) {
    _cleanup_json_ Json *json = NULL;
    size_t size;

    const char *body = http_call_body(call, &size);
    if (json_parse_within(body, size, JSON_COST_OF_DOCUMENT, &json, NULL) < 0 ||
        json_get_int(json, "version") != ACCOUNTS_PROTOCOL_VERSION || isempty(json_get_string(json, "id")) ||
        !json_object_is_type(json_get(json, "logins"), json_type_object))
        return http_call_reply(call, 400, NULL, NULL);

    /* A deep copy, since no JSON may be shared between threads. */
    json_unref(cache->incoming);
    cache->incoming = json_copy(json_get(json, "logins"));
    text_replace(&cache->received_id, json_get_string(json, "id"));
    cache->eager_until = clock_monotonic() + EAGER_USEC;

    http_call_reply(call, 204, NULL, NULL);
    notifier_call(&cache->workers->notifier);
}

void login_cache_report(const LoginCache *cache, Report *report) {
    report->logins_received = xstrdup(strempty(cache->received_id));
    report->logins_checked = xstrdup(cache->checked_id);
    report->logins_pending = json_ref(cache->pending);
    report->public_key = xstrdup(cache->public_key);
}

LoginCache *login_cache_new(WorkerGroup *workers, const Identity *identity) {
    LoginCache *cache = new0(LoginCache, 1);

    *cache = (LoginCache){.workers = workers, .identity = identity};
    return cache;
}

void login_cache_free(LoginCache *cache) {
    if (!cache)
        return;

    worker_free(cache->worker);
    json_unref(cache->incoming);
    json_unref(cache->pending);
    free(cache->received_id);
    free(cache->checked_id);
    free(cache->public_key);
    free(cache);
}
