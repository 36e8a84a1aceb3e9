/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/server/drain.h"

#include <inttypes.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "mysql/server/access.h"
#include "topology/record.h"

#define LOOK_PAUSE_USEC (2 * USEC_PER_MSEC)

/* For the announcement to reach the routers, and for what they had passed on to reach mysqld. */
#define ANNOUNCEMENT_USEC (3 * USEC_PER_MSEC)

/* For the statements with which a client sets up its session. */
#define SET_UP_USEC (40 * USEC_PER_MSEC)

/* A transaction that has only read may be about to write. It gets a moment for that unless it is old. */
#define FIRST_WRITE_USEC (50 * USEC_PER_MSEC)
#define YOUNG_TRANSACTION_USEC USEC_PER_SEC

/* Closing a connection can hit a statement that has just arrived. DRAIN_COMMITS cannot, so it is left to that
 * phase if the open transactions end within this time. */
#define CLOSE_AFTER_USEC (50 * USEC_PER_MSEC)

/* For a short query to return, and for the OK of a commit that has released its locks. */
#define ANSWER_USEC (20 * USEC_PER_MSEC)

#define CONNECTING_MAX_USEC (200 * USEC_PER_MSEC)
#define TRANSACTIONS_MAX_USEC (3 * USEC_PER_SEC)
#define COMMITS_MAX_USEC (500 * USEC_PER_MSEC)

/* The rest of the time is for rolling back the statements that were cut off. */
static_assert(CONNECTING_MAX_USEC + TRANSACTIONS_MAX_USEC + COMMITS_MAX_USEC + USEC_PER_SEC <=
                  DRAIN_TIMEOUT_USEC,
              "the drain would end with mysqld being killed");

static const usec_t phase_limits[] = {
    [DRAIN_CONNECTING] = CONNECTING_MAX_USEC,
    [DRAIN_TRANSACTIONS] = TRANSACTIONS_MAX_USEC,
    [DRAIN_COMMITS] = COMMITS_MAX_USEC,
};

static DrainVerdict judge_connecting(const DrainView *view) {
    if (view->session->state == SESSION_CONNECTING)
        return DRAIN_AWAIT;
    return view->session->is_new && view->since_handshake < SET_UP_USEC ? DRAIN_AWAIT : DRAIN_IGNORE;
}

static bool is_idle(const Session *session) {
    return session && session->state == SESSION_SLEEPING && !session->in_transaction && !session->writes;
}

static DrainVerdict judge_transactions(const DrainView *view) {
    const Session *session = view->session, *first = view->first;

    if (is_idle(session)) {
        bool stays_idle = is_idle(view->previous) && view->previous->transaction == session->transaction;

        return stays_idle && view->elapsed >= CLOSE_AFTER_USEC ? DRAIN_CLOSE : DRAIN_IGNORE;
    }

    /* A transaction that has begun since must not prolong the drain. */
    if (!first || is_idle(first) || first->transaction != session->transaction)
        return DRAIN_IGNORE;
    if (session->writes)
        return DRAIN_AWAIT;

    bool may_write = session->may_write && first->transaction_age < YOUNG_TRANSACTION_USEC;
    return may_write && view->elapsed < FIRST_WRITE_USEC ? DRAIN_AWAIT : DRAIN_IGNORE;
}

static DrainVerdict judge_commits(const DrainView *view) {
    const Session *session = view->session, *previous = view->previous;

    if (session->state == SESSION_RUNNING) {
        bool answers = view->elapsed < ANSWER_USEC || (previous && previous->writes);

        return session->writes || answers ? DRAIN_AWAIT : DRAIN_IGNORE;
    }

    /* While the read lock waits for the writes under way, it does not hold up a COMMIT. Closing the
     * connection could then cut off the OK, so a transaction that has written gets a moment to commit or be
     * held. */
    if (session->state == SESSION_SLEEPING && session->in_transaction && session->writes &&
        view->elapsed < ANSWER_USEC)
        return DRAIN_AWAIT;

    /* This transaction can write no more, and a write under way may be waiting for its locks. */
    return session->in_transaction ? DRAIN_CLOSE : DRAIN_IGNORE;
}

DrainVerdict drain_judge(const DrainView *view) {
    if (view->elapsed >= phase_limits[view->phase])
        return DRAIN_IGNORE;

    switch (view->phase) {
    case DRAIN_CONNECTING:
        return judge_connecting(view);
    case DRAIN_TRANSACTIONS:
        return judge_transactions(view);
    default:
        return judge_commits(view);
    }
}

typedef struct PhaseRun {
    DrainPhase phase;
    usec_t began_at, handshake_at;
    Sessions first, previous, current;
} PhaseRun;

static void phase_run_done(PhaseRun *run) {
    sessions_done(&run->first);
    sessions_done(&run->previous);
    sessions_done(&run->current);
}

static DrainVerdict phase_judge(const PhaseRun *run, const Session *session) {
    usec_t now = clock_monotonic();

    return drain_judge(&(DrainView){
        .phase = run->phase,
        .elapsed = now - run->began_at,
        .since_handshake = now - run->handshake_at,
        .session = session,
        .previous = sessions_find(&run->previous, session->id),
        .first = sessions_find(&run->first, session->id),
    });
}

static bool phase_goes_on(PhaseRun *run) {
    bool awaits = false;

    ARRAY_FOREACH (session, run->current.items, run->current.count) {
        if (session->state == SESSION_CONNECTING)
            run->handshake_at = clock_monotonic();
        awaits |= phase_judge(run, session) == DRAIN_AWAIT;
    }
    return awaits;
}

static int run_phase(Sql *sql, DrainPhase phase, Error *error) {
    usec_t now = clock_monotonic();
    _cleanup_(phase_run_done) PhaseRun run = {.phase = phase, .began_at = now, .handshake_at = now};

    int r = sessions_read(sql, &run.first, error);
    if (r < 0)
        return r;

    sessions_assign(&run.current, &run.first);
    while (phase_goes_on(&run)) {
        /* A session may have ended by itself since. */
        ARRAY_FOREACH (session, run.current.items, run.current.count)
            if (phase_judge(&run, session) == DRAIN_CLOSE)
                (void) sql_run(sql, NULL, "KILL %" PRIu64, session->id);

        usleep(LOOK_PAUSE_USEC);
        sessions_assign(&run.previous, &run.current);
        r = sessions_read(sql, &run.current, error);
        if (r < 0)
            return r;
    }
    return 0;
}

/* The statement holds up new writes from the moment that it asks for the lock. It may go on to wait for a
 * long SELECT, so its answer is never read. */
static int request_read_lock(Sql *sql, Sql *locker, Error *error) {
    int r = sql_send(locker, "FLUSH TABLES WITH READ LOCK", error);
    if (r < 0)
        return r;

    for (usec_t end = clock_monotonic() + COMMITS_MAX_USEC / 2; clock_monotonic() < end; usleep(200)) {
        _cleanup_rows_ SqlRows *rows = NULL;

        r = sql_query(sql,
                      "SELECT 1 FROM performance_schema.metadata_locks "
                      "WHERE object_type = 'GLOBAL' AND lock_type = 'SHARED'",
                      &rows, error);
        if (r < 0)
            return r;
        if (sql_rows_next(rows))
            return 0;
    }
    return error_set(error, -ETIMEDOUT, "mysqld has not asked for the global read lock");
}

static int finish_commits(Sql *sql, Sql *locker, Error *error) {
    int r = request_read_lock(sql, locker, error);
    if (r < 0)
        return r;

    r = run_phase(sql, DRAIN_COMMITS, error);
    if (r < 0)
        return r;

    return access_set_offline(sql, true, error);
}

/* For when clients have taken every connection. This too lets the commits under way finish, but a client may
 * get "read only" before it is disconnected. */
static int refuse_writes(Sql *sql, Error *error) {
    (void) sql_run_all(sql, STRV("SET SESSION lock_wait_timeout = 1", "SET GLOBAL super_read_only = ON"),
                       NULL);

    /* This restores the long lock_wait_timeout. */
    return sql_run(sql, error, SQL_SESSION);
}

int drain_clients(Sql *sql, const SqlLogin *login, Error *error) {
    _cleanup_(sql_freep) Sql *locker = NULL;

    usleep(ANNOUNCEMENT_USEC);
    int r = run_phase(sql, DRAIN_CONNECTING, error);
    if (r < 0)
        return r;

    r = run_phase(sql, DRAIN_TRANSACTIONS, error);
    if (r < 0)
        return r;

    if (sql_connect(login, &locker, NULL) < 0)
        return refuse_writes(sql, error);

    r = finish_commits(sql, locker, error);

    /* Closing the connection would not end a statement that waits, and its lock would stop the applier. */
    (void) sql_run(sql, NULL, "KILL %" PRIu64, sql_connection_id(locker));
    return r;
}
