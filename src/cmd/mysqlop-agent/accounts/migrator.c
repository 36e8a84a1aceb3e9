/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/accounts/migrator.h"

#include "cmd/mysqlop-agent/mysqld/login.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/accounts/migration.h"

#define PERIOD_USEC (500 * USEC_PER_MSEC)

/* A replica that applies the FLUSH before it has turned partial_revokes off denies some access in between. */
#define RELOAD_DELAY_USEC (6 * PERIOD_USEC)

typedef struct MigrationJob {
    char password[PASSWORD_SIZE];
    bool may_write;

    Sql *sql;
    usec_t changed_at; /* when this job has changed the tables, until it has logged the reload */
    bool finished;
    char *failure; /* the last that was logged */
} MigrationJob;

struct Migrator {
    WorkerGroup *workers;
    Worker *worker;
    usec_t started_at;
    bool finished; /* for this run of mysqld */
};

static int migrate(MigrationJob *job, Error *error) {
    const SqlLogin login = local_login(job->password);

    int r = sql_ensure(&login, &job->sql, error);
    if (r < 0)
        return r;

    int migrated = migration_follow_tables(job->sql, error);
    if (migrated == 0 && job->may_write) {
        r = migration_change_tables(job->sql, error);
        if (r <= 0)
            return r;

        log_notice("Migrated the accounts: database names in grants are now patterns, as on a stock server.");
        job->changed_at = clock_monotonic();
        migrated = migration_follow_tables(job->sql, error);
    }
    if (migrated <= 0)
        return migrated;

    if (job->changed_at > 0) {
        if (time_since(clock_monotonic(), job->changed_at) < RELOAD_DELAY_USEC)
            return 0;

        r = migration_log_reload(job->sql, error);
        if (r < 0)
            return r;
    }
    job->finished = true;
    return 0;
}

static void job_run(void *userdata) {
    _cleanup_error_ Error error = {};
    MigrationJob *job = userdata;

    int r = migrate(job, &error);
    if (r < 0 && text_replace(&job->failure, error_message(&error, r)))
        log_warning("partial_revokes stays on, so %% and _ in grants are no wildcards: %s", job->failure);
}

static void job_done(void *finished, void *userdata) {
    const MigrationJob *job = finished;
    Migrator *migrator = userdata;

    migrator->finished = job->finished;
    if (migrator->finished)
        worker_free(TAKE_PTR(migrator->worker));
}

static void job_destroy(void *userdata) {
    MigrationJob *job = userdata;

    sql_free(job->sql);
    free(job->failure);
    free(job);
}

static const WorkerType job_type = {sizeof(MigrationJob), job_run, job_done, job_destroy};

void migrator_update(Migrator *migrator, usec_t now, const Member *member, bool cluster_guarded,
                     const char *password) {
    if (member->server.state != MYSQLD_RUNNING) {
        worker_free(TAKE_PTR(migrator->worker));
        migrator->finished = false;
        return;
    }
    if (migrator->finished || time_since(now, migrator->started_at) < PERIOD_USEC)
        return;

    MigrationJob *job = worker_ensure(migrator->workers, &job_type, migrator, &migrator->worker);
    if (!job)
        return;

    memcpy(job->password, password, sizeof(job->password));
    job->may_write = cluster_guarded && member_is_primary(member) && member->server.access == ACCESS_OPEN;
    migrator->started_at = now;
    worker_start(migrator->worker);
}

Migrator *migrator_new(WorkerGroup *workers) {
    Migrator *migrator = new0(Migrator, 1);

    migrator->workers = workers;
    return migrator;
}

void migrator_free(Migrator *migrator) {
    if (!migrator)
        return;

    worker_free(migrator->worker);
    free(migrator);
}
