/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/restore/restore.h"

#include <inttypes.h>

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/restore/recovery.h"
#include "cmd/mysqlop-backup/target-volume.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/uuid.h"
#include "mysql/accounts/confine.h"
#include "mysql/accounts/system.h"

#define WORK_DIR AGENT_VOLUME_DIR "/restoring"

typedef struct Restore {
    const Config *config;
    Store *store;
    char *work; /* the working folder */
    char *root_password;

    RecoveryTarget target;
    Catalog catalog;
    RecoveryPlan plan;
    Recovery recovery;
} Restore;

static void restore_done(Restore *restore) {
    recovery_done(&restore->recovery);
    free(restore->work);
    free(restore->root_password);
    recovery_target_done(&restore->target);
    catalog_done(&restore->catalog);
}

static int read_request(Restore *restore, Error *error) {
    _cleanup_free_ char *unused = NULL;
    size_t size;

    int r = recovery_target_read(restore->config, &restore->target, error);
    if (r < 0)
        return r;

    r = secret_read(restore->config->secrets, "root-password", &restore->root_password, &size, error);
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

/* The next two find out before the download what mysqld would say only after it. */
static int check_options(const Restore *restore, Error *error) {
    int r =
        temporary_mysqld_validate(&(TemporaryMysqldOptions){restore->work, restore->config->settings}, error);
    if (r == -EINVAL)
        return error_wrap(error, FAILURE_INCOMPATIBLE, "mysqld refuses spec.config");
    return r == -ENOEXEC ? FAILURE_INCOMPATIBLE : r;
}

static int check_version(const Manifest *backup, Error *error) {
    Version made, ours;

    int r = temporary_mysqld_version(&ours, error);
    if (r < 0)
        return r == -ENOEXEC ? FAILURE_INCOMPATIBLE : r;
    if (version_of_server(backup->server_version, &made) < 0)
        return 0;

    /* Within a series, it is left to mysqld whether it opens the data of a later release. */
    _cleanup_free_ char *from = xasprintf("%u.%u", made.major, made.minor);
    _cleanup_free_ char *to = xasprintf("%u.%u.%u", ours.major, ours.minor, ours.patch);
    if (version_same_series(made, ours) || version_check_upgrade(from, to, NULL) >= 0)
        return 0;

    return error_set(error, FAILURE_INCOMPATIBLE,
                     "MySQL %s cannot open backup %s, which MySQL %s made: set spec.version to \"%s\"", to,
                     backup->name, backup->server_version, from);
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

/* A standby's data has no GTIDs if its source has had no transaction since it turned them on. The members of
 * a new cluster go by GTIDs alone, so with none they would keep their blank volumes, and not clone this one.
 */
static int ensure_gtid(Recovery *recovery, Error *error) {
    char uuid[UUID_SIZE];

    if (recovery->point.gtids.count > 0 || config_variable(BACKUP_ENV_STANDBY))
        return 0;

    uuid_random(uuid);
    gtid_set_add_range(&recovery->point.gtids, uuid, 1, 1);
    return sql_run(recovery->mysqld.sql, error, "SET GLOBAL gtid_purged = '%s:1'", uuid);
}

static int recover(Restore *restore, Error *error) {
    Recovery *recovery = &restore->recovery;

    int r = recovery_open(recovery, restore->plan.backup, error);
    if (r < 0)
        return r;

    r = recovery_replay(recovery, &restore->catalog, restore->plan.run, &restore->target, error);
    if (r < 0)
        return r;

    /* The new cluster takes writes with no cutover, which would have done this. */
    r = recovery->point.standby ? accounts_confine(recovery->mysqld.sql, error) : 0;
    if (r < 0)
        return error_wrap(error, r, "cannot confine the accounts of the standby's source");

    r = ensure_gtid(recovery, error);
    if (r < 0)
        return error_wrap(error, r, "cannot give the data a GTID");

    r = set_root_password(recovery->mysqld.sql, restore->root_password, error);
    if (r < 0)
        return error_wrap(error, r, "cannot set root's password");

    return temporary_mysqld_stop(&recovery->mysqld, error);
}

static Json *describe(const Restore *restore) {
    const RecoveryPoint *point = &restore->recovery.point;
    const char *name = restore->plan.backup->name;
    _cleanup_free_ char *time = timestamp_format(point->time, true);
    _cleanup_free_ char *doubt = recovery_doubt(&restore->catalog, restore->plan.backup, point->time);
    _cleanup_free_ char *plain = recovery_plain_warning(&restore->recovery);
    _cleanup_buffer_ Buffer message = {};

    if (point->transactions == 0)
        buffer_printf(&message, "Restored backup %s, taken at %s.", name, time);
    else
        buffer_printf(&message,
                      "Restored backup %s and %" PRIu64 " later transactions, the last committed at %s.",
                      name, point->transactions, time);
    if (doubt)
        buffer_printf(&message, " %s", doubt);
    if (plain)
        buffer_printf(&message, " %s", plain);

    return JSON_OBJECT({"sourceID", json_string(restore->catalog.source_id)},
                       {"backup", json_string(name)},
                       {"time", json_string(time)},
                       {"gtids", gtids_to_json(&point->gtids)},
                       {"transactions", json_int((int64_t) point->transactions)},
                       {"message", json_string(message.data)});
}

static int run(Restore *restore, int volume, Json **ret, Error *error) {
    int r = read_request(restore, error);
    if (r < 0)
        return r;

    r = tree_remove(restore->work);
    if (r < 0)
        return r;

    r = check_options(restore, error);
    if (r < 0)
        return r;

    r = recovery_plan_load(restore->config, restore->store, &restore->target, &restore->catalog,
                           &restore->plan, error);
    if (r < 0)
        return r;

    r = check_settings(restore, error);
    if (r < 0)
        return r;

    r = check_version(restore->plan.backup, error);
    if (r < 0)
        return r;

    r = recover(restore, error);
    if (r < 0)
        return r;

    _cleanup_json_ Json *result = describe(restore);
    r = tree_remove(restore->recovery.relay);
    if (r < 0)
        return error_wrap(error, r, "cannot remove the relay logs");

    r = target_volume_publish(volume, restore->work, result, error);
    if (r < 0)
        return r;

    log_info("%s", json_get_string(result, "message"));
    *ret = TAKE_PTR(result);
    return 0;
}

int backup_verb_restore(const VerbRequest *request, Json **ret, Error *error) {
    _cleanup_(restore_done) Restore restore = {
        .config = request->config,
        .store = request->store,
        .work = config_path(WORK_DIR),
    };

    restore.recovery = (Recovery){restore.config, restore.store, restore.work};

    _cleanup_close_ int volume = target_volume_open(ret, error);
    if (volume < 0 || *ret)
        return MIN(volume, 0);

    int r = run(&restore, volume, ret, error);
    if (r < 0)
        r = target_volume_explain(&restore.recovery.mysqld, r, error);
    recovery_done(&restore.recovery);
    if (r < 0)
        (void) tree_remove(restore.work);
    return r;
}
