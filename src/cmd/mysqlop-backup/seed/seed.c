/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/seed/seed.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/seed/accounts.h"
#include "cmd/mysqlop-backup/seed/clone.h"
#include "cmd/mysqlop-backup/seed/copy.h"
#include "cmd/mysqlop-backup/seed/dump.h"
#include "cmd/mysqlop-backup/seed/progress.h"
#include "cmd/mysqlop-backup/server-position.h"
#include "cmd/mysqlop-backup/target-volume.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "mysql/server/process.h"

#define MARK_DUMPING "dumping"
#define MARK_CLONED "cloned"
#define MARK_FINISHED "finished"

/* Has a byte for each clone that was begun. */
#define CLONES_BEGUN "clones"
#define CLONES_MAX 3

#define TIME_ZONES_SIZE_MAX (64 * MIB)
#define NOTES_SIZE_MAX 2500 /* so that the result fits BACKUP_RESULT_MAX */

typedef struct Seed {
    SeedRequest request;
    int volume;
    SeedChecks checks;
    TemporaryMysqld mysqld;
    Json *notes;
} Seed;

static void seed_done(Seed *seed) {
    temporary_mysqld_done(&seed->mysqld);
    seed_request_done(&seed->request);
    seed_checks_done(&seed->checks);
    json_unref(seed->notes);
    closep(&seed->volume);
}

static char *mark_path(const Seed *seed, const char *mark) {
    return xasprintf("%s/%s", seed->request.work, mark);
}

static bool has_mark(const Seed *seed, const char *mark) {
    _cleanup_free_ char *path = mark_path(seed, mark);

    return path_exists(path);
}

/* What the mark vouches for is on disk before the mark is. */
static int set_mark(const Seed *seed, const char *mark, const char *text, Error *error) {
    _cleanup_free_ char *path = mark_path(seed, mark);

    int r = syncfs(seed->volume) < 0 ? errno_negative() : file_write_atomic(path, text, strlen(text), 0640);
    return r < 0 ? error_wrap(error, r, "cannot write %s", path) : 0;
}

static int remove_marks(const Seed *seed, const char *const *marks, Error *error) {
    STRV_FOREACH (mark, marks) {
        _cleanup_free_ char *path = mark_path(seed, *mark);

        if (unlink(path) < 0 && errno != ENOENT)
            return error_wrap(error, errno_negative(), "cannot remove %s", path);
    }

    int r = path_sync(seed->request.work);
    return r < 0 ? error_wrap(error, r, "cannot sync %s", seed->request.work) : 0;
}

static int empty_scratch(const Seed *seed, Error *error) {
    const SeedRequest *request = &seed->request;

    int r = tree_remove(request->scratch);
    if (r >= 0 && ((mkdir(request->work, 0750) < 0 && errno != EEXIST) || mkdir(request->scratch, 0750) < 0))
        r = errno_negative();
    return r < 0 ? error_wrap(error, r, "cannot create %s", request->scratch) : 0;
}

static int erase(Seed *seed, Error *error) {
    temporary_mysqld_done(&seed->mysqld);

    int r = remove_marks(seed, STRV(MARK_FINISHED, MARK_CLONED, MARK_DUMPING), error);
    if (r < 0)
        return r;

    r = tree_remove(seed->request.data);
    if (r < 0)
        return error_wrap(error, r, "cannot remove %s", seed->request.data);

    return empty_scratch(seed, error);
}

static int start_mysqld(Seed *seed, bool initialize, Error *error) {
    const SeedRequest *request = &seed->request;
    _cleanup_json_ Json *overrides = json_new_object();

    seed_progress_set("starting mysqld", 0, 0);
    seed_dump_settings(request, seed->checks.table_size, overrides);
    return temporary_mysqld_start(
        &seed->mysqld, &(TemporaryMysqldOptions){request->data, request->settings, overrides, initialize},
        error);
}

/* Starts mysqld on what an earlier run has left. Returns false if that was of no use, and has been erased. */
static int reopen(Seed *seed, Error *error) {
    int r = start_mysqld(seed, false, error);
    if (r >= 0)
        return true;
    if (r != -EIO || (r = temporary_mysqld_explain(&seed->mysqld, r, error)) != -EIO)
        return r;

    log_warning("Starting over, since the earlier copy cannot be opened: %s", error_message(error, r));
    return erase(seed, error);
}

static int check_image(const Seed *seed, SeedTarget *target, Error *error) {
    int r = temporary_mysqld_validate(&(TemporaryMysqldOptions){seed->request.work, seed->request.settings},
                                      error);
    if (r == -EINVAL)
        return error_wrap(error, FAILURE_INCOMPATIBLE, "mysqld refuses spec.config");
    if (r >= 0)
        r = temporary_mysqld_version(&target->version, error);
    return r == -ENOEXEC ? FAILURE_INCOMPATIBLE : r;
}

static int check(Seed *seed, Error *error) {
    _cleanup_(sql_freep) Sql *sql = NULL;
    SeedTarget target = {};
    struct statvfs st;

    seed_progress_set("checking the source", 0, 0);
    int r = seed_connect(&seed->request, &sql, &target.names_host, error);
    if (r < 0)
        return r;

    r = check_image(seed, &target, error);
    if (r < 0)
        return r;

    if (fstatvfs(seed->volume, &st) < 0)
        return error_wrap(error, errno_negative(), "cannot measure the volume");
    target.room = (uint64_t) st.f_bavail * st.f_frsize + seed_folder_size(seed->request.work);

    if (seed_checks_run(sql, &seed->request, &target, &seed->checks, error) < 0)
        return error_wrap(error, FAILURE_SOURCE, "cannot check the source");
    return 0;
}

static int refuse_if_unfit(const Seed *seed, SeedMethod method, Error *error) {
    char **const lists[] = {seed->checks.obstacles,
                            method == SEED_CLONE ? seed->checks.against_clone : seed->checks.against_dump};
    _cleanup_strv_ char **all = NULL;
    _cleanup_buffer_ Buffer text = {};

    ARRAY_FOREACH (list, lists, ELEMENTSOF(lists))
        STRV_FOREACH (obstacle, *list)
            if (!strv_contains((const char *const *) all, *obstacle)) {
                strv_append(&all, *obstacle);
                buffer_printf(&text, " (%zu) %s.", strv_length(all), *obstacle);
            }
    if (!all)
        return 0;

    return error_set(error, FAILURE_UNFIT, "the source cannot be %s:%s",
                     method == SEED_CLONE ? "cloned" : "copied", text.data);
}

static size_t count_clones(const Seed *seed) {
    _cleanup_free_ char *path = mark_path(seed, CLONES_BEGUN);
    struct stat st;

    return stat(path, &st) < 0 ? 0 : (size_t) st.st_size;
}

/* A dump that has begun is not thrown away for a clone. A clone that never gets through gives way to a dump,
 * which keeps its progress. */
static SeedMethod choose_method(const Seed *seed) {
    if (seed->request.method != SEED_AUTO)
        return seed->request.method;
    if (has_mark(seed, MARK_DUMPING))
        return SEED_DUMP;
    if (count_clones(seed) >= CLONES_MAX && !has_mark(seed, MARK_CLONED)) {
        log_warning("Falling back to a dump, since %d clones were interrupted.", CLONES_MAX);
        return SEED_DUMP;
    }
    if (!seed->checks.against_clone)
        return SEED_CLONE;

    log_info("The source cannot be cloned: %s.", seed->checks.against_clone[0]);
    return SEED_DUMP;
}

static int read_time_zones(char **ret, size_t *ret_size, Error *error) {
    _cleanup_close_ int fd = temporary_file_open(error);
    if (fd < 0)
        return fd;

    int r = process_run(STRV("mysql_tzinfo_to_sql", "/usr/share/zoneinfo"), fd, error);
    if (r < 0)
        return r;

    _cleanup_free_ char *path = xasprintf("/proc/self/fd/%d", fd);
    return file_read(path, TIME_ZONES_SIZE_MAX, ret, ret_size);
}

/* A member has them, as mysql/server/initialize.h says. Events and default_time_zone may need them. */
static int load_time_zones(const Seed *seed, Error *error) {
    _cleanup_(sql_freep) Sql *sql = NULL;
    _cleanup_rows_ SqlRows *rows = NULL;
    _cleanup_free_ char *text = NULL;
    size_t size;

    int r = copy_connect(&seed->mysqld, &sql, error);
    if (r < 0)
        return r;

    r = sql_query(sql, "SELECT 1 FROM mysql.time_zone_name LIMIT 1", &rows, error);
    if (r < 0 || sql_rows_next(rows))
        return r;

    r = read_time_zones(&text, &size, error);
    if (r < 0)
        return r;

    r = schema_use(sql, "mysql", error);
    if (r < 0)
        return r;

    return sql_run_as_client(sql, text, size, error);
}

/* As reopen(). A roll-forward that was cut off may have left an XA transaction prepared, which keeps its
 * locks and which nothing would ever end. */
static int reopen_dump(Seed *seed, Error *error) {
    int r = reopen(seed, error);
    if (r <= 0)
        return r;

    r = seed_count_prepared(seed->mysqld.sql, error);
    if (r <= 0)
        return r < 0 ? r : true;

    log_warning("Starting over, since the earlier copy has a prepared XA transaction.");
    return erase(seed, error);
}

static int run_dump(Seed *seed, Error *error) {
    int r = has_mark(seed, MARK_DUMPING) ? reopen_dump(seed, error) : erase(seed, error);
    if (r < 0)
        return r;

    if (!seed->mysqld.sql) {
        r = start_mysqld(seed, true, error);
        if (r < 0)
            return r;

        r = set_mark(seed, MARK_DUMPING, "", error);
        if (r < 0)
            return r;
    }

    r = load_time_zones(seed, error);
    if (r < 0)
        return error_wrap(error, r, "cannot load the time zones");

    return seed_dump(&seed->request, &seed->mysqld, seed->notes, error);
}

/* Whether the upstream still has all that the local data has, and the binlog from there on. */
static int can_follow(const Seed *seed, Error *error) {
    _cleanup_server_position_ ServerPosition position = {};
    _cleanup_gtid_set_ GtidSet ours = {};
    _cleanup_(sql_freep) Sql *sql = NULL;

    int r = seed_connect(&seed->request, &sql, NULL, error);
    if (r < 0)
        return r;

    r = server_position_read(sql, &position, error);
    if (r < 0)
        return r;

    r = seed_read_gtids(seed->mysqld.sql, &ours, error);
    if (r < 0)
        return r;

    return gtid_set_contains(&position.executed, &ours) && gtid_set_contains(&ours, &position.purged);
}

/* As reopen(), for a whole copy, which cannot be rolled forward. */
static int reopen_whole(Seed *seed, Error *error) {
    int r = reopen(seed, error);
    if (r <= 0)
        return r;

    r = can_follow(seed, error);
    if (r > 0)
        log_info("Kept the earlier copy.");
    if (r != 0)
        return r;

    log_warning("Starting over, since the source's binlog does not continue the earlier copy.");
    return erase(seed, error);
}

static int make_clone(Seed *seed, Error *error) {
    _cleanup_free_ char *tally = xasprintf("%*s", (int) MIN(count_clones(seed) + 1, CLONES_MAX), "");

    int r = set_mark(seed, CLONES_BEGUN, tally, error);
    if (r < 0)
        return r;

    log_info("Cloning the source.");
    r = seed_clone(&seed->request, &seed->checks, error);
    if (r < 0)
        return r;

    r = set_mark(seed, MARK_CLONED, "", error);
    if (r < 0)
        return r;

    r = start_mysqld(seed, false, error);
    if (r == -EIO && (r = temporary_mysqld_explain(&seed->mysqld, r, error)) == -EIO)
        return error_wrap(error, FAILURE_UNFIT, "the clone cannot be opened");
    return r;
}

static int adopt_clone(Seed *seed, Error *error) {
    _cleanup_(sql_freep) Sql *upstream = NULL;

    seed_progress_set("copying accounts", 0, 0);
    int r = seed_count_prepared(seed->mysqld.sql, error);
    if (r != 0)
        return r < 0 ? r : error_set(error, FAILURE_UNFIT, "the clone has caught a prepared XA transaction");

    r = sql_run(seed->mysqld.sql, error, "RESET REPLICA ALL");
    if (r < 0)
        return r;

    r = load_time_zones(seed, error);
    if (r < 0)
        return error_wrap(error, r, "cannot load the time zones");

    r = seed_connect(&seed->request, &upstream, NULL, error);
    if (r < 0)
        return r;

    return seed_accounts(upstream, seed->mysqld.sql, true, seed->notes, error);
}

static int run_clone(Seed *seed, Error *error) {
    int r = has_mark(seed, MARK_CLONED) ? reopen_whole(seed, error) : erase(seed, error);
    if (r == 0)
        r = make_clone(seed, error);
    if (r >= 0)
        r = adopt_clone(seed, error);
    if (r == FAILURE_UNFIT)
        (void) erase(seed, NULL);
    return r;
}

static Json *fit_notes(Json *notes) {
    Json *fitting = json_new_array();
    size_t size = 0, left_out = 0;

    JSON_ARRAY_FOREACH (note, notes) {
        _cleanup_free_ char *printable = text_printable(strempty(json_as_string(note)));
        _cleanup_json_ Json *json = json_string(printable);
        _cleanup_free_ char *formatted = json_format(json);

        log_notice("%s", printable);
        if (size + strlen(formatted) >= NOTES_SIZE_MAX) {
            left_out++;
            continue;
        }
        size += strlen(formatted) + 1;
        json_append(fitting, TAKE_PTR(json));
    }
    if (left_out > 0)
        json_append(fitting, json_stringf("%zu more notes are in the seed's log.", left_out));
    return fitting;
}

static int describe(const Seed *seed, SeedMethod method, Json **ret, Error *error) {
    const Upstream *upstream = &seed->request.upstream;
    _cleanup_free_ char *version =
        text_printable(strempty(json_get_string(seed->checks.variables, "version")));
    _cleanup_gtid_set_ GtidSet gtids = {};

    int r = seed_read_gtids(seed->mysqld.sql, &gtids, error);
    if (r < 0)
        return r;

    _cleanup_free_ char *text = gtid_set_format(&gtids);
    uint64_t size = method == SEED_CLONE ? seed->checks.file_size : seed->checks.table_size;
    *ret = JSON_OBJECT({"method", json_string(seed_method_names[method])},
                       {"gtids", json_string(text)},
                       {"serverVersion", json_string(version)},
                       {"dataSize", json_int((int64_t) size)},
                       {"notes", fit_notes(seed->notes)},
                       {"message", json_stringf("Copied %" PRIu64 " MiB from %s:%" PRIu64 ", which runs MySQL %s, by a %s.",
                                                (size + MIB - 1) / MIB, upstream->host, upstream->port, version, method == SEED_CLONE ? "clone" : "dump")});
    return 0;
}

static int run_method(Seed *seed, SeedMethod method, Json **ret, Error *error) {
    int r = refuse_if_unfit(seed, method, error);
    if (r < 0)
        return r;

    seed_progress_set_method(method);
    r = method == SEED_CLONE ? run_clone(seed, error) : run_dump(seed, error);
    if (r < 0)
        return r;

    r = describe(seed, method, ret, error);
    if (r < 0)
        return r;

    r = sql_run(seed->mysqld.sql, error, "FLUSH NO_WRITE_TO_BINLOG ENGINE LOGS");
    if (r < 0)
        return r;

    _cleanup_free_ char *text = json_format(*ret);
    return set_mark(seed, MARK_FINISHED, text, error);
}

static int copy_upstream(Seed *seed, Json **ret, Error *error) {
    int r = check(seed, error);
    if (r < 0)
        return r;

    SeedMethod method = choose_method(seed);
    r = run_method(seed, method, ret, error);
    if (r != FAILURE_UNFIT || method != SEED_CLONE || seed->request.method != SEED_AUTO ||
        seed->checks.obstacles)
        return r;

    log_warning("Falling back to a dump: %s", error_message(error, r));
    return run_method(seed, SEED_DUMP, ret, error);
}

static int publish(Seed *seed, Json *result, Error *error) {
    seed_progress_set("writing the data to disk", 0, 0);

    /* A dump without its list of tables must not be taken up again. */
    int r = remove_marks(seed, STRV(MARK_DUMPING, MARK_CLONED), error);
    if (r < 0)
        return r;

    r = sql_run(seed->mysqld.sql, error, "DROP TABLE IF EXISTS " SCHEMA_PROGRESS_TABLE);
    if (r < 0)
        return r;

    r = temporary_mysqld_stop(&seed->mysqld, error);
    if (r < 0)
        return r;

    r = tree_remove(seed->request.scratch);
    if (r < 0)
        return error_wrap(error, r, "cannot remove %s", seed->request.scratch);

    return target_volume_publish(seed->volume, seed->request.work, result, error);
}

static int run(Seed *seed, Json **ret, Error *error) {
    _cleanup_free_ char *finished = mark_path(seed, MARK_FINISHED);
    _cleanup_json_ Json *result = NULL;

    int r = empty_scratch(seed, error);
    if (r < 0)
        return r;

    r = path_exists(finished) ? reopen_whole(seed, error) : false;
    if (r < 0)
        return r;

    r = r > 0 ? result_read(finished, &result, error) : copy_upstream(seed, &result, error);
    if (r < 0)
        return r;

    r = publish(seed, result, error);
    if (r < 0)
        return r;

    log_info("%s", json_get_string(result, "message"));
    *ret = TAKE_PTR(result);
    return 0;
}

int backup_verb_seed(const VerbRequest *request, Json **ret, Error *error) {
    _cleanup_(config_done) Config config = {};
    _cleanup_(seed_done) Seed seed = {.volume = target_volume_open(ret, error), .notes = json_new_array()};

    if (seed.volume < 0 || *ret)
        return MIN(seed.volume, 0);

    int r = config_load(&config, error);
    if (r < 0)
        return r;

    r = seed_request_read(&config, &seed.request, error);
    if (r < 0)
        return r;

    seed_progress_start(&config);
    r = run(&seed, ret, error);
    seed_progress_stop();
    return r < 0 ? target_volume_explain(&seed.mysqld, r, error) : 0;
}
