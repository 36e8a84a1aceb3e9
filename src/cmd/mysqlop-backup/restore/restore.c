/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/restore/restore.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "cmd/mysqlop-backup/archiver/progress.h"
#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/tar.h"
#include "cmd/mysqlop-backup/restore/applier.h"
#include "cmd/mysqlop-backup/restore/replay.h"
#include "cmd/mysqlop-backup/server-position.h"
#include "cmd/mysqlop-backup/temporary-mysqld.h"
#include "cmd/mysqlop-backup/verify/tablespace.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/accounts/system.h"
#include "mysql/server/paths.h"

#define WORK_DIR AGENT_VOLUME_DIR "/restoring"

typedef struct Restore {
    const Config *config;
    Store *store;
    char *work;         /* the working folder */
    char *data, *relay; /* inside it: the data directory, and the folder for relay logs */
    char *root_password;

    RecoveryTarget target;
    Catalog catalog;
    RecoveryPlan plan;
    RecoveryPoint point;
} Restore;

static void restore_done(Restore *restore) {
    free(restore->work);
    free(restore->data);
    free(restore->relay);
    free(restore->root_password);
    gtid_set_done(&restore->target.before);
    catalog_done(&restore->catalog);
    gtid_set_done(&restore->point.gtids);
}

static int read_request(Restore *restore, Error *error) {
    const char *time = config_variable(BACKUP_ENV_TIME), *gtid = config_variable(BACKUP_ENV_BEFORE_GTID);
    RecoveryTarget *target = &restore->target;
    _cleanup_free_ char *unused = NULL;
    size_t size;

    *target = (RecoveryTarget){.backup = restore->config->name, .has_time = time};
    if (time && gtid)
        return error_set(error, FAILURE_INVALID, "a restore ends at a time or before a GTID, not both");
    if (time && timestamp_parse(time, &target->time) < 0)
        return error_set(error, FAILURE_INVALID, "'%s' is not a time such as 2030-01-31T14:30:00+01:00",
                         time);
    if (gtid && (gtid_set_parse(gtid, &target->before) < 0 || gtid_set_size(&target->before) != 1))
        return error_set(error, FAILURE_INVALID, "'%s' is not one GTID, of the form UUID:NUMBER", gtid);

    int r = secret_read(restore->config->secrets, "root-password", &restore->root_password, &size, error);
    if (r < 0)
        return r;

    /* Refuse a password that MySQL cannot take now, and not after the whole restore. */
    return accounts_initial_sql(restore->root_password, size, &unused, error) < 0 ? FAILURE_INVALID : 0;
}

/* Parses a number that may have the suffix K, such as 8K. */
static uint64_t setting_number(const char *text) {
    char *unit = NULL;
    uint64_t number = strtoull(text, &unit, 10);

    return *unit == 'K' || *unit == 'k' ? number * 1024 : number;
}

/* These settings are fixed when a data directory is created. If the new cluster's values differ from the
 * backup's, its members would not start. */
static int check_settings(const Restore *restore, Error *error) {
    static const struct {
        const char *name, *fallback;
    } fixed[] = {{"lower_case_table_names", "0"}, {"innodb_page_size", "16K"}};

    ARRAY_FOREACH (setting, fixed, ELEMENTSOF(fixed)) {
        const char *made =
            json_get_string(restore->plan.backup->settings, setting->name) ?: setting->fallback;
        const char *wanted = json_get_string(restore->config->settings, setting->name) ?: setting->fallback;

        if (setting_number(made) != setting_number(wanted))
            return error_set(error, FAILURE_INVALID,
                             "the backup was made with %s = %s, so the new cluster needs that too",
                             setting->name, made);
    }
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

static int choose_plan(Restore *restore, Error *error) {
    _cleanup_free_ char *source_id = NULL;
    usec_t needed = time_to_wait_for(&restore->target);

    int r = source_choose(restore->store, restore->config->source_id, &source_id, error);
    if (r < 0)
        return r;

    r = catalog_load_current(restore->config, restore->store, source_id, needed, &restore->catalog, error);
    if (r < 0)
        return r;

    r = recovery_plan_choose(&restore->catalog, &restore->target, &restore->plan, error);
    if (r < 0)
        return r;

    return check_settings(restore, error);
}

static int unpack(const Restore *restore, Error *error) {
    const Manifest *backup = restore->plan.backup;
    _cleanup_free_ char *folder = backup_folder(backup->source_id, backup->name);
    _cleanup_(unpacker_freep) Unpacker *unpacker = unpacker_new(restore->store, folder, &backup->pieces);
    struct statvfs st;

    if (mkdir(restore->work, 0750) < 0 || mkdir(restore->relay, 0750) < 0 || statvfs(restore->work, &st) < 0)
        return error_wrap(error, errno_negative(), "cannot create %s", restore->work);
    if ((uint64_t) st.f_bavail * st.f_frsize < backup->data_size)
        return error_set(error, -ENOSPC, "the volume is too small: the backup needs %" PRIu64 " MiB",
                         (backup->data_size >> 20) + 1);

    log_info("Unpacking backup %s of source %s.", backup->name, backup->source_id);
    int r = tar_extract(unpacker, restore->data, error);
    return r == -ENOENT ? FAILURE_DAMAGED : r; /* -ENOENT is a piece that is missing from the store */
}

/* Version 0.1.0 did not check the pages of a backup when it took one, so those backups are checked here.
 * Later backups were verified, and their pieces' checksums show that they have not changed since. */
static int check_pages(const Restore *restore, Error *error) {
    const Manifest *backup = restore->plan.backup;

    if (backup->pages > 0)
        return 0;

    int r = tablespaces_check(restore->data, DATA_CLEAN, NULL, error);
    return r < 0 ? error_wrap(error, r, "backup %s", backup->name) : 0;
}

static int check_gtids(Sql *sql, const GtidSet *expected, Error *error) {
    _cleanup_server_position_ ServerPosition position = {};

    if (server_position_read(sql, &position, error) < 0)
        return -EIO;
    if (gtid_set_equal(&position.executed, expected))
        return 0;

    _cleanup_free_ char *has = gtid_set_format(&position.executed), *wanted = gtid_set_format(expected);
    return error_set(error, FAILURE_DAMAGED, "the data has the transactions '%s', and should have '%s'", has,
                     wanted);
}

static int set_root_password(Sql *sql, const char *password, Error *error) {
    _cleanup_free_ char *literal = sql_string(password);

    int r = sql_run(
        sql, error,
        "ALTER USER IF EXISTS root@'%%' IDENTIFIED WITH caching_sha2_password BY %s ACCOUNT UNLOCK", literal);
    if (r < 0)
        return r;

    return sql_run(sql, error, "ALTER USER IF EXISTS root@'%%' DISCARD OLD PASSWORD");
}

/* Steps 3 to 5 of the restore. */
static int recover(Restore *restore, Error *error) {
    const Manifest *backup = restore->plan.backup;
    _cleanup_json_ Json *overrides = json_copy(backup->settings);
    _cleanup_temporary_mysqld_ TemporaryMysqld mysqld = {};

    applier_settings(restore->relay, overrides);
    int r = temporary_mysqld_start(
        &mysqld, &(TemporaryMysqldOptions){restore->data, restore->config->settings, overrides}, error);
    if (r < 0)
        return error_wrap(error, r, "cannot open the backup, which MySQL %s made", backup->server_version);

    restore->point.time = backup->time;
    gtid_set_assign(&restore->point.gtids, &backup->gtids);
    r = check_gtids(mysqld.sql, &backup->gtids, error);
    if (r < 0)
        return r;

    if (restore->plan.run) {
        const ReplayJob job = {
            .store = restore->store,
            .catalog = &restore->catalog,
            .run = restore->plan.run,
            .target = &restore->target,
            .sql = mysqld.sql,
            .directory = restore->relay,
        };

        r = replay_run(&job, &restore->point, error);
        if (r < 0)
            return r;
    }

    r = set_root_password(mysqld.sql, restore->root_password, error);
    if (r < 0)
        return error_wrap(error, r, "cannot set root's password");

    r = check_gtids(mysqld.sql, &restore->point.gtids, error);
    if (r < 0)
        return r;

    return temporary_mysqld_stop(&mysqld, error);
}

static Json *describe(const Restore *restore) {
    const RecoveryPoint *point = &restore->point;
    const char *name = restore->plan.backup->name;
    _cleanup_free_ char *time = timestamp_format(point->time, true);
    Json *message;

    if (point->transactions == 0)
        message = json_stringf("Restored backup %s, taken at %s.", name, time);
    else
        message =
            json_stringf("Restored backup %s and %" PRIu64 " later transactions, the last committed at %s.",
                         name, point->transactions, time);

    return JSON_OBJECT({"sourceID", json_string(restore->catalog.source_id)},
                       {"backup", json_string(name)},
                       {"time", json_string(time)},
                       {"gtids", gtids_to_json(&point->gtids)},
                       {"transactions", json_int((int64_t) point->transactions)},
                       {"message", message});
}

/* Saves the result in the working folder, and renames the folder once everything in it is on disk. */
static int publish(const Restore *restore, int volume, Json *result) {
    _cleanup_free_ char *path = xasprintf("%s/result.json", restore->work), *text = json_format(result);
    _cleanup_free_ char *place = config_path(BACKUP_RESTORED_DIR);

    int r = tree_remove(restore->relay);
    if (r < 0)
        return r;

    r = file_write_atomic(path, text, strlen(text), 0640);
    if (r < 0)
        return r;

    if (syncfs(volume) < 0 || rename(restore->work, place) < 0 || fsync(volume) < 0)
        return errno_negative();
    return 0;
}

static int read_result(const char *path, Json **ret, Error *error) {
    _cleanup_free_ char *text = NULL;
    size_t size;

    int r = file_read(path, DOCUMENT_SIZE_MAX, &text, &size);
    if (r < 0)
        return error_wrap(error, r, "cannot read %s", path);

    r = json_parse(text, size, ret, error);
    return r < 0 ? error_wrap(error, r, "cannot read %s", path) : 0;
}

static int check_volume_is_unused(Error *error) {
    _cleanup_free_ char *data = config_path(PATH_DATA), *foreign = config_path(AGENT_VOLUME_DIR "/ibdata1");

    /* rmdir() serves as the test: it fails unless the data directory is empty. */
    if ((rmdir(data) < 0 && errno != ENOENT) || path_exists(foreign))
        return error_set(error, FAILURE_INVALID, "the volume already holds MySQL data, which is left alone");
    return 0;
}

static int run(Restore *restore, int volume, Json **ret, Error *error) {
    int r = check_volume_is_unused(error);
    if (r < 0)
        return r;

    r = read_request(restore, error);
    if (r < 0)
        return r;

    r = tree_remove(restore->work);
    if (r < 0)
        return r;

    r = choose_plan(restore, error);
    if (r < 0)
        return r;

    r = unpack(restore, error);
    if (r < 0)
        return r;

    r = check_pages(restore, error);
    if (r < 0)
        return r;

    r = recover(restore, error);
    if (r < 0)
        return r;

    _cleanup_json_ Json *result = describe(restore);
    r = publish(restore, volume, result);
    if (r < 0)
        return error_wrap(error, r, "cannot put the data in place");

    log_info("%s", json_get_string(result, "message"));
    *ret = TAKE_PTR(result);
    return 0;
}

int backup_verb_restore(const VerbRequest *request, Json **ret, Error *error) {
    _cleanup_free_ char *path = config_path(AGENT_VOLUME_DIR), *result = config_path(BACKUP_RESTORED_RESULT);
    _cleanup_(restore_done) Restore restore = {
        .config = request->config,
        .store = request->store,
        .work = config_path(WORK_DIR),
        .data = config_path(WORK_DIR "/data"),
        .relay = config_path(WORK_DIR "/relay"),
    };

    _cleanup_close_ int volume = open(path, O_RDONLY | O_CLOEXEC);
    if (volume < 0)
        return error_wrap(error, errno_negative(), "cannot open %s", path);

    /* An earlier pod that was deleted by force may still be running. Other errors are ignored, since NFS
     * cannot lock a directory. */
    if (flock(volume, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return error_set(error, -EBUSY, "another restore still uses the volume");

    if (path_exists(result))
        return read_result(result, ret, error);

    int r = run(&restore, volume, ret, error);
    if (r < 0)
        (void) tree_remove(restore.work);
    return r;
}
