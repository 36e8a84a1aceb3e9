/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/restore/recovery.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "cmd/mysqlop-backup/archiver/progress.h"
#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/tar.h"
#include "cmd/mysqlop-backup/restore/applier.h"
#include "cmd/mysqlop-backup/server-position.h"
#include "cmd/mysqlop-backup/verify/tablespace.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

int recovery_target_read(const Config *config, RecoveryTarget *ret, Error *error) {
    const char *time = config_variable(BACKUP_ENV_TIME), *gtid = config_variable(BACKUP_ENV_BEFORE_GTID);
    _cleanup_(recovery_target_done) RecoveryTarget target = {.backup = config->name, .has_time = time};

    if (time && gtid)
        return error_set(error, FAILURE_INVALID, "a restore ends at a time or before a GTID, not both");
    if (time && timestamp_parse(time, &target.time) < 0)
        return error_set(error, FAILURE_INVALID, "'%s' is not a time such as 2030-01-31T14:30:00+01:00",
                         time);
    if (gtid && (gtid_set_parse(gtid, &target.before) < 0 || gtid_set_size(&target.before) != 1))
        return error_set(error, FAILURE_INVALID, "'%s' is not one GTID, of the form UUID:NUMBER", gtid);

    *ret = TAKE_STRUCT(target);
    return 0;
}

/* The time up to which the archiver should have stored everything before the catalog is read. */
static usec_t time_to_wait_for(const RecoveryTarget *target) {
    if (target->has_time)
        return target->time;
    if (target->backup && target->before.count == 0)
        return 0; /* nothing will be replayed */
    return clock_realtime();
}

int recovery_plan_load(const Config *config, Store *store, const RecoveryTarget *target, Catalog *catalog,
                       RecoveryPlan *ret, Error *error) {
    _cleanup_free_ char *source_id = NULL;
    usec_t needed = time_to_wait_for(target);

    int r = source_choose(store, config->source_id, &source_id, error);
    if (r < 0)
        return r;

    r = catalog_load_current(config, store, source_id, needed, catalog, error);
    if (r < 0)
        return r;

    return recovery_plan_choose(catalog, target, ret, error);
}

void recovery_done(Recovery *recovery) {
    temporary_mysqld_done(&recovery->mysqld);
    free(TAKE_PTR(recovery->data));
    free(TAKE_PTR(recovery->relay));
    gtid_set_done(&recovery->point.gtids);
}

static int unpack(const Recovery *recovery, const Manifest *backup, Error *error) {
    _cleanup_free_ char *folder = backup_folder(backup->source_id, backup->name);
    _cleanup_(unpacker_freep) Unpacker *unpacker = unpacker_new(recovery->store, folder, &backup->pieces);
    struct statvfs st;

    if (mkdir(recovery->work, 0750) < 0 || mkdir(recovery->relay, 0750) < 0 ||
        statvfs(recovery->work, &st) < 0)
        return error_wrap(error, errno_negative(), "cannot create %s", recovery->work);
    if ((uint64_t) st.f_bavail * st.f_frsize < backup->data_size)
        return error_set(error, -ENOSPC, "the volume is too small: the backup needs %" PRIu64 " MiB",
                         (backup->data_size >> 20) + 1);

    log_info("Unpacking backup %s of source %s.", backup->name, backup->source_id);
    int r = tar_extract(unpacker, recovery->data, error);
    return r == -ENOENT ? FAILURE_DAMAGED : r; /* -ENOENT is a piece that is missing from the store */
}

/* Version 0.1.0 did not check the pages of a backup when it took one, so those backups are checked here.
 * Later backups were verified, and their pieces' checksums show that they have not changed since. */
static int check_pages(const Recovery *recovery, const Manifest *backup, Error *error) {
    if (backup->pages > 0)
        return 0;

    int r = tablespaces_check(recovery->data, DATA_CLEAN, NULL, error);
    return r < 0 ? error_wrap(error, r, "backup %s", backup->name) : 0;
}

static int check_gtids(const Recovery *recovery, Error *error) {
    _cleanup_server_position_ ServerPosition position = {};

    if (server_position_read(recovery->mysqld.sql, &position, error) < 0)
        return -EIO;
    if (gtid_set_equal(&position.executed, &recovery->point.gtids))
        return 0;

    _cleanup_free_ char *has = gtid_set_format(&position.executed);
    _cleanup_free_ char *wanted = gtid_set_format(&recovery->point.gtids);
    return error_set(error, FAILURE_DAMAGED, "the data has the transactions '%s', and should have '%s'", has,
                     wanted);
}

/* These fit into the 512Mi that a backup pod requests by default. */
static void set_scratch_sizes(Json *settings) {
    json_set(settings, "innodb_buffer_pool_size", json_string("128M"));
    json_set(settings, "innodb_buffer_pool_instances", json_string("1"));
    json_set(settings, "innodb_redo_log_capacity", json_string("64M"));
    json_set(settings, "max_connections", json_string("10"));
    json_set(settings, "performance_schema", json_string("OFF"));
}

int recovery_open(Recovery *recovery, const Manifest *backup, Error *error) {
    _cleanup_json_ Json *overrides = json_copy(backup->settings);

    recovery->data = xasprintf("%s/data", recovery->work);
    recovery->relay = xasprintf("%s/relay", recovery->work);
    recovery->data_size = backup->data_size;
    recovery->plain_backup = backup->plain;
    recovery->point.time = backup->time;
    recovery->point.standby = backup->standby;
    gtid_set_assign(&recovery->point.gtids, &backup->gtids);

    int r = unpack(recovery, backup, error);
    if (r < 0)
        return r;

    r = check_pages(recovery, backup, error);
    if (r < 0)
        return r;

    if (recovery->on_scratch)
        set_scratch_sizes(overrides);
    applier_settings(recovery->relay, overrides);
    r = temporary_mysqld_start(
        &recovery->mysqld, &(TemporaryMysqldOptions){recovery->data, recovery->config->settings, overrides},
        error);
    if (r < 0)
        return error_wrap(error, r, "cannot open the backup, which MySQL %s made", backup->server_version);

    return check_gtids(recovery, error);
}

char *recovery_plain_warning(const Recovery *recovery) {
    uint64_t count = recovery->point.plain_segments;

    if (!recovery->store->keyring || (!recovery->plain_backup && count == 0))
        return NULL;

    _cleanup_free_ char *segments =
        count > 0 ? xasprintf("%" PRIu64 " segment%s of the archive", count, count > 1 ? "s" : "") : NULL;
    return xasprintf("Not encrypted, and so not authenticated: %s%s%s.",
                     recovery->plain_backup ? "the backup" : "",
                     recovery->plain_backup && segments ? " and " : "", strempty(segments));
}

int recovery_replay(Recovery *recovery, const Catalog *catalog, const ArchiveRun *run,
                    const RecoveryTarget *target, Error *error) {
    const ReplayJob job = {
        .store = recovery->store,
        .catalog = catalog,
        .run = run,
        .target = target,
        .sql = recovery->mysqld.sql,
        .directory = recovery->relay,
        .one_thread = applier_prefers_one_thread(recovery->config->settings, recovery->data_size),
    };

    int r = run ? replay_run(&job, &recovery->point, error) : 0;
    if (r < 0)
        return r;

    _cleanup_free_ char *warning = recovery_plain_warning(recovery);
    if (warning)
        log_warning("%s", warning);
    return run ? check_gtids(recovery, error) : 0;
}
