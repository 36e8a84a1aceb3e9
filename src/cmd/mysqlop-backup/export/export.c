/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/export/export.h"

#include <inttypes.h>

#include "cmd/mysqlop-backup/export/offer.h"
#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/window.h"
#include "cmd/mysqlop-backup/restore/recovery.h"
#include "lib/base/alloc.h"
#include "lib/base/duration.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/random.h"
#include "lib/base/text.h"
#include "mysql/server/scheduled-events.h"
#include "protocol/export.h"

#define WORK_DIR BACKUP_SCRATCH_DIR "/export"
#define ACCOUNT "`" OFFER_ACCOUNT "`@localhost"
#define PASSWORD_BYTES 16
#define POLL_USEC (250 * USEC_PER_MSEC)

/* The server has the cluster's own settings. These undo the ones that would make a dump fail, or leave
 * something out without a word. */
static const char *const dump_settings[] = {
    "SET GLOBAL sql_select_limit = DEFAULT, max_join_size = DEFAULT, max_execution_time = 0, sql_mode = '',"
    " init_connect = '', max_user_connections = 0, max_allowed_packet = 1073741824,"
    " net_write_timeout = 31536000, wait_timeout = 31536000, sql_quote_show_create = ON,"
    " sql_require_primary_key = OFF",
    "/*!80030 SET GLOBAL show_gipk_in_create_table_and_information_schema = ON */",
    NULL,
};

static int create_account(Sql *sql, const char *password, Error *error) {
    int r = sql_run(sql, error, "DROP USER IF EXISTS " ACCOUNT);
    if (r < 0)
        return r;

    r = sql_run(sql, error, "CREATE USER " ACCOUNT " IDENTIFIED WITH caching_sha2_password BY '%s'",
                password);
    if (r < 0)
        return r;

    return sql_run(
        sql, error,
        "GRANT SELECT, SHOW VIEW, TRIGGER, EVENT, EXECUTE, SHOW_ROUTINE, CREATE TEMPORARY TABLES ON *.* TO " ACCOUNT);
}

static char *describe(const RecoveryPoint *point, const Manifest *backup) {
    _cleanup_free_ char *time = timestamp_format(point->time, true);

    if (point->transactions == 0)
        return xasprintf("backup %s, taken at %s", backup->name, time);
    return xasprintf("backup %s and %" PRIu64 " later transactions, the last committed at %s", backup->name,
                     point->transactions, time);
}

static int make_offer(const Recovery *recovery, const Catalog *catalog, const Manifest *backup,
                      Error *error) {
    _cleanup_offer_ Offer offer = {.password = random_hex(PASSWORD_BYTES),
                                   .description = describe(&recovery->point, backup),
                                   .doubt = recovery_doubt(catalog, backup, recovery->point.time)};
    _cleanup_error_ Error events_error = {};
    _cleanup_rows_ SqlRows *rows = NULL;
    Sql *sql = recovery->mysqld.sql;

    /* The data is a replica's, on which every event is disabled. This gives each the status that it had on
     * the primary. None runs, since the scheduler is off. */
    int r = scheduled_events_enable(sql, &events_error);
    if (r < 0)
        log_warning("Some events will be dumped as disabled: %s", error_message(&events_error, r));

    r = sql_run_all(sql, dump_settings, error);
    if (r < 0)
        return r;

    r = create_account(sql, offer.password, error);
    if (r < 0)
        return r;

    r = sql_query(sql, "SELECT @@socket AS path", &rows, error);
    if (r < 0)
        return r;

    (void) sql_rows_next(rows);
    offer.socket = xstrdup(sql_rows_get(rows, "path"));
    log_info("Ready to dump %s.", offer.description);
    return offer_publish(&offer, error);
}

static int wait_until_idle(Sql *sql, usec_t idle, Error *error) {
    usec_t renewed_at = offer_renewed_at(), used_at = clock_monotonic();

    while (clock_monotonic() - used_at < idle) {
        (void) usleep(POLL_USEC);

        int r = sql_run(sql, error, "DO 0");
        if (r < 0)
            return error_wrap(error, r, "mysqld has stopped on the restored data");

        usec_t latest = offer_renewed_at();
        if (latest != renewed_at) {
            renewed_at = latest;
            used_at = clock_monotonic();
        }
    }
    return 0;
}

static int serve(const VerbRequest *request, const char *work, usec_t idle, Error *error) {
    _cleanup_(recovery_target_done) RecoveryTarget target = {};
    _cleanup_(catalog_done) Catalog catalog = {};
    _cleanup_recovery_ Recovery recovery = {
        .config = request->config, .store = request->store, .work = work, .on_scratch = true};
    RecoveryPlan plan = {};

    int r = recovery_target_read(request->config, &target, error);
    if (r < 0)
        return r;

    r = recovery_plan_load(request->config, request->store, &target, &catalog, &plan, error);
    if (r < 0)
        return r;

    r = recovery_open(&recovery, plan.backup, error);
    if (r < 0)
        return r;

    r = recovery_replay(&recovery, &catalog, plan.run, &target, error);
    if (r < 0)
        return r;

    r = make_offer(&recovery, &catalog, plan.backup, error);
    if (r < 0)
        return error_wrap(error, r, "cannot prepare the restored data for a dump");

    return wait_until_idle(recovery.mysqld.sql, idle, error);
}

int backup_verb_export(const VerbRequest *request, Json **ret, Error *error) {
    const char *limit = config_variable(EXPORT_ENV_IDLE) ?: EXPORT_IDLE_DEFAULT;
    _cleanup_free_ char *work = config_path(WORK_DIR);
    usec_t idle;

    if (duration_parse(limit, &idle) < 0)
        return error_set(error, FAILURE_INVALID,
                         EXPORT_ENV_IDLE " must be a duration such as " EXPORT_IDLE_DEFAULT);

    offer_withdraw();
    int r = tree_remove(work);
    if (r < 0)
        return error_wrap(error, r, "cannot remove %s", work);

    r = serve(request, work, idle, error);
    offer_withdraw();
    (void) tree_remove(work);
    if (r < 0)
        return r;

    *ret = JSON_OBJECT({"message", json_stringf("Nothing was read for %s, so the restored data has been discarded.", limit)});
    return 0;
}
