/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/accounts/migrator.h"

#include "cmd/mysqlop-agent/mysqld/login.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/accounts/migration.h"

/* A replica denies some access from when it has applied the migration until it has noticed that. */
#define PERIOD_USEC (50 * USEC_PER_MSEC)
#define RETRY_USEC USEC_PER_SEC

typedef struct MigrationJob {
    char password[PASSWORD_SIZE];
    bool may_write;

    Sql *sql;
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

    r = migration_follow_tables(job->sql, error);
    job->finished = r > 0;
    if (r != 0 || !job->may_write)
        return r;

    r = migration_change_tables(job->sql, error);
    if (r > 0)
        log_notice("Migrated the accounts: database names in grants are now patterns, as on a stock server.");
    return r;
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
    if (!job || (job->failure && time_since(now, migrator->started_at) < RETRY_USEC))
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
