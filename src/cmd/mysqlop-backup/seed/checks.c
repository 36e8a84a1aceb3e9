/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/seed/checks.h"

#include <inttypes.h>
#include <mysqld_error.h>

#include "cmd/mysqlop-backup/export/definition.h"
#include "cmd/mysqlop-backup/seed/schema.h"
#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "mysql/server/guard.h"

#define NAMES_SHOWN 5
#define REPLICATION_PASSWORD_MAX 32

/* The system's tables, the redo and undo logs, and the first binlogs. */
#define ROOM_FIXED (300 * MIB)

/* A server may hide others' prepared transactions behind this error. */
#define MYSQL_ER_XAER_RMERR 1401

typedef struct Checker {
    Sql *sql;
    const SeedRequest *request;
    const SeedTarget *target;
    SeedChecks checks;

    Version version;
    char **rights; /* the account's global ones, with those of its default roles */
} Checker;

void seed_checks_done(SeedChecks *checks) {
    strv_free(checks->obstacles);
    strv_free(checks->against_clone);
    strv_free(checks->against_dump);
    json_unref(checks->variables);
    *checks = (SeedChecks){};
}

static void checker_done(Checker *checker) {
    seed_checks_done(&checker->checks);
    strv_free(checker->rights);
}

#define add(list, ...) strv_take(list, xasprintf(__VA_ARGS__))

static const char *variable(const Checker *checker, const char *name) {
    return strempty(json_get_string(checker->checks.variables, name));
}

static bool has_right(const Checker *checker, const char *name) {
    return strv_contains((const char *const *) checker->rights, name) ||
           strv_contains((const char *const *) checker->rights, "ALL PRIVILEGES");
}

static bool is_at_least(const Checker *checker, unsigned major, unsigned minor, unsigned patch) {
    return version_compare(checker->version, (Version){major, minor, patch, true}) >= 0;
}

/* Runs a query for a column "name", and gives the first few in one text, or NULL if there are none. */
static int list_names(Sql *sql, const char *query, char **ret, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;
    _cleanup_buffer_ Buffer list = {};
    size_t count = 0;

    int r = sql_query(sql, query, &rows, error);
    if (r < 0)
        return r;

    for (; sql_rows_next(rows); count++)
        if (count < NAMES_SHOWN)
            buffer_printf(&list, "%s%.80s", count > 0 ? ", " : "", strempty(sql_rows_get(rows, "name")));
    if (count > NAMES_SHOWN)
        buffer_printf(&list, " and %zu more", count - NAMES_SHOWN);

    *ret = count > 0 ? buffer_steal(&list) : NULL;
    return 0;
}

static int read_number(Sql *sql, const char *query, uint64_t *ret, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, query, &rows, error);
    if (r < 0)
        return r;

    *ret = sql_rows_next(rows) ? sql_rows_get_number(rows, "value") : 0;
    return 0;
}

static int read_variables(Checker *checker, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;
    unsigned *parts[] = {&checker->version.major, &checker->version.minor, &checker->version.patch};

    int r = sql_query(checker->sql, "SHOW GLOBAL VARIABLES", &rows, error);
    if (r < 0)
        return r;

    checker->checks.variables = json_new_object();
    while (sql_rows_next(rows))
        json_set(checker->checks.variables, strempty(sql_rows_get(rows, "Variable_name")),
                 json_string(sql_rows_get(rows, "Value")));

    /* version_of_server() refuses releases that are too old, whose other obstacles are to be named too. */
    char *rest = (char *) variable(checker, "version");
    ARRAY_FOREACH (part, parts, ELEMENTSOF(parts))
        **part = (unsigned) strtoul(rest + (*rest == '.'), &rest, 10);
    checker->version.has_patch = true;
    return 0;
}

/* Takes a row of SHOW GRANTS, which includes the active roles. Those are the default ones, as for a replica.
 */
static int on_grant(char *const *values, const unsigned long *sizes, void *userdata, Error *error) {
    Checker *checker = userdata;
    const char *line = strempty(values[0]), *on = strstr(line, " ON ");
    const char *granted = text_skip_prefix(line, "GRANT "), *revoked = text_skip_prefix(line, "REVOKE ");
    const char *start = granted ?: revoked;

    if (!start || !on || on < start)
        return 0;

    _cleanup_free_ char *list = xstrndup(start, (size_t) (on - start));
    _cleanup_strv_ char **names = strv_split(list, ",");
    STRV_FOREACH (name, names) {
        text_strip(*name);
        if (granted && text_skip_prefix(on, " ON *.* TO "))
            strv_append(&checker->rights, *name);
        else if (revoked && (streq(*name, "SELECT") ||
                             (strv_contains(STRV("SHOW VIEW", "TRIGGER", "EVENT"), *name) &&
                              !text_skip_prefix(on, " ON `mysql`.") && !text_skip_prefix(on, " ON `sys`."))))
            add(&checker->checks.obstacles, "a partial revoke takes %s%.*s from the account: grant it again",
                *name, (int) ((strstr(on, " FROM ") ?: on) - on), on);
    }
    return 0;
}

static void require_rights(const Checker *checker, const char *const *names, char ***obstacles) {
    _cleanup_strv_ char **missing = NULL;

    STRV_FOREACH (name, names)
        if (!has_right(checker, *name))
            strv_append(&missing, *name);
    if (!missing)
        return;

    _cleanup_free_ char *list = strv_join(missing, ", ");
    add(obstacles, "the account lacks %s: grant that ON *.* to it, or to a default role of it", list);
}

/* Rights on single databases will not do, since the account could not tell what it does not see. */
static int check_account(Checker *checker, Error *error) {
    SeedChecks *checks = &checker->checks;

    int r = sql_query_each(checker->sql, "SHOW GRANTS", on_grant, checker, error);
    if (r < 0)
        return r;

    require_rights(checker, STRV("SELECT", "PROCESS", "REPLICATION SLAVE", "REPLICATION CLIENT"),
                   &checks->obstacles);
    require_rights(checker, STRV("SHOW VIEW", "TRIGGER", "EVENT", "LOCK TABLES"), &checks->against_dump);
    require_rights(checker, STRV("BACKUP_ADMIN"), &checks->against_clone);

    if (strlen(checker->request->upstream.password) > REPLICATION_PASSWORD_MAX)
        add(&checks->obstacles,
            "the password has more than the %d bytes that MySQL's replication takes: shorten it",
            REPLICATION_PASSWORD_MAX);
    return 0;
}

static int check_version(Checker *checker, Error *error) {
    Version theirs = checker->version, ours = checker->target->version;
    _cleanup_free_ char *from = xasprintf("%u.%u", theirs.major, theirs.minor),
                        *to = xasprintf("%u.%u", ours.major, ours.minor);
    _cleanup_free_ char *exact = xasprintf("%s.%u", to, ours.patch);
    Version unused;

    if (version_check_upgrade(from, to, NULL) < 0)
        add(&checker->checks.obstacles,
            "MySQL %s cannot follow MySQL %s, which the source runs: set spec.version to \"%s\"", to, from,
            from);

    /* Older ones lack statements that the dump and the cutover need. */
    if (version_of_server(variable(checker, "version"), &unused) < 0)
        add(&checker->checks.obstacles,
            "the source runs MySQL %s.%u: upgrade it to " VERSION_OLDEST
            " or later, or use 'mysqlopctl import'",
            from, theirs.patch);
    else if (!version_can_clone(variable(checker, "version"), exact))
        add(&checker->checks.against_clone, "MySQL %s cannot clone MySQL %s.%u: give both the same version",
            exact, from, theirs.patch);
    return 0;
}

static int check_binlog_filters(Checker *checker, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(checker->sql,
                      is_at_least(checker, 8, 2, 0) ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS", &rows,
                      error);
    if (r < 0)
        return r;

    if (sql_rows_next(rows) &&
        (!isempty(sql_rows_get(rows, "Binlog_Do_DB")) || !isempty(sql_rows_get(rows, "Binlog_Ignore_DB"))))
        add(&checker->checks.obstacles,
            "the binlog leaves databases out: remove binlog_do_db and binlog_ignore_db");
    return 0;
}

static int check_replica_updates(Checker *checker, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    if (streq(variable(checker, "log_replica_updates"), "ON") ||
        streq(variable(checker, "log_slave_updates"), "ON"))
        return 0;

    int r =
        sql_query(checker->sql, is_at_least(checker, 8, 0, 22) ? "SHOW REPLICA STATUS" : "SHOW SLAVE STATUS",
                  &rows, error);
    if (r < 0)
        return r;

    if (sql_rows_next(rows))
        add(&checker->checks.obstacles,
            "it is a replica that does not log what it applies: turn log_replica_updates on");
    return 0;
}

static int check_binlog(Checker *checker, Error *error) {
    char ***obstacles = &checker->checks.obstacles;

    if (!streq(variable(checker, "gtid_mode"), "ON"))
        add(obstacles, "gtid_mode is %s: set it and enforce_gtid_consistency to ON",
            variable(checker, "gtid_mode"));
    if (json_get(checker->checks.variables, "binlog_format") &&
        !streq(variable(checker, "binlog_format"), "ROW"))
        add(obstacles, "binlog_format is %s: set it to ROW, and let the clients reconnect",
            variable(checker, "binlog_format"));
    if (!streq(variable(checker, "log_bin"), "ON")) {
        add(obstacles, "the binlog is off: turn log_bin on, or on RDS automated backups");
        return 0;
    }
    if (!has_right(checker, "REPLICATION CLIENT"))
        return 0;

    int r = check_binlog_filters(checker, error);
    if (r < 0)
        return r;

    return check_replica_updates(checker, error);
}

/* Both settings are fixed when a data directory is created. */
static int check_settings(Checker *checker, Error *error) {
    const char *names = json_get_string(checker->request->settings, "lower_case_table_names") ?: "0";
    const char *pages = json_get_string(checker->request->settings, "innodb_page_size") ?: "16384";
    const char *their_names = variable(checker, "lower_case_table_names"),
               *their_pages = variable(checker, "innodb_page_size");
    uint64_t page_size = 0;

    if (streq(their_names, "2"))
        add(&checker->checks.obstacles,
            "lower_case_table_names is 2, which Linux lacks: move a dump in with mysqlopctl import");
    else if (!streq(names, their_names))
        add(&checker->checks.obstacles,
            "lower_case_table_names is %s there and %s here: set it to %s in spec.config.parameters",
            their_names, names, their_names);

    (void) mysql_size_parse(pages, &page_size);
    if (page_size != strtoull(their_pages, NULL, 10))
        add(&checker->checks.against_clone,
            "innodb_page_size is %s there: set that in spec.config.parameters", their_pages);
    return 0;
}

static int check_tables(Checker *checker, Error *error) {
    static const struct {
        const char *what, *remedy, *query;
        const char *right; /* that the query needs, if any */
    } kinds[] = {
        {"tables that are not InnoDB", "convert them with ALTER TABLE ... ENGINE = InnoDB",
         "SELECT CONCAT(table_schema, '.', table_name, ' (', IFNULL(engine, 'unknown'), ')') AS name FROM information_schema.tables"
         " WHERE table_type = 'BASE TABLE' AND NOT engine <=> 'InnoDB' AND " SCHEMA_COPIED_TABLES
         " ORDER BY 1"},
        {"encrypted tablespaces", "members have no keyring, so run ALTER TABLESPACE ... ENCRYPTION = 'N'",
         "SELECT name FROM information_schema.innodb_tablespaces"
         " WHERE space_type = 'General' AND name != 'mysql' AND (/*!80013 encryption = 'Y' OR */ FALSE) ORDER BY 1",
         "PROCESS"},
        {"encrypted tables or databases", "members have no keyring, so alter them with ENCRYPTION = 'N'",
         "SELECT CONCAT(table_schema, '.', table_name) AS name FROM information_schema.tables"
         " WHERE create_options LIKE '%ENCRYPTION=_Y_%' AND " SCHEMA_COPIED_TABLES
         " UNION SELECT schema_name FROM information_schema.schemata WHERE /*!80016 default_encryption = 'YES' OR */ FALSE"},
    };

    ARRAY_FOREACH (kind, kinds, ELEMENTSOF(kinds)) {
        _cleanup_free_ char *names = NULL;

        if (kind->right && !has_right(checker, kind->right))
            continue;

        int r = list_names(checker->sql, kind->query, &names, error);
        if (r < 0)
            return r;
        if (names)
            add(&checker->checks.obstacles, "it has %s (%s): %s", kind->what, names, kind->remedy);
    }
    return 0;
}

/* A dump does not depend on how the upstream stores its logs. It would succeed with default_table_encryption
 * too, but the standby would stop at the first table of the next database. */
static int check_encryption_settings(Checker *checker, Error *error) {
    if (streq(variable(checker, "default_table_encryption"), "ON"))
        add(&checker->checks.obstacles,
            "default_table_encryption is ON: members have no keyring, so turn it off");

    STRV_FOREACH (name, STRV("innodb_redo_log_encrypt", "innodb_undo_log_encrypt"))
        if (streq(variable(checker, *name), "ON"))
            add(&checker->checks.against_clone,
                "%s is ON, and members cannot read encrypted logs: set spec.source.seed to Dump", *name);
    return 0;
}

/* export/definition.h needs a temporary table for these. */
static int check_labels(Checker *checker, Error *error) {
    uint64_t count;

    if (has_right(checker, "CREATE TEMPORARY TABLES"))
        return 0;

    int r = read_number(
        checker->sql,
        "SELECT COUNT(*) AS value FROM information_schema.columns WHERE " DEFINITION_DOUBTFUL_LABELS, &count,
        error);
    if (r < 0)
        return r;
    if (count > 0)
        require_rights(checker, STRV("CREATE TEMPORARY TABLES"), &checker->checks.against_dump);
    return 0;
}

static int check_libraries(Checker *checker, Error *error) {
    _cleanup_free_ char *names = NULL;

    if (!is_at_least(checker, 9, 2, 0))
        return 0;

    int r = list_names(
        checker->sql,
        "SELECT CONCAT(library_schema, '.', library_name) AS name FROM information_schema.libraries"
        " WHERE library_schema NOT IN " SCHEMA_SYSTEM_DATABASES " ORDER BY 1",
        &names, error);
    if (r < 0)
        return r;
    if (names)
        add(&checker->checks.against_dump,
            "it has libraries (%s), which a dump leaves out: allow a clone, or drop them, and create them again once the standby follows",
            names);
    return 0;
}

int seed_count_prepared(Sql *sql, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;
    int count = 0;

    int r = sql_query(sql, "XA RECOVER", &rows, error);
    if (r < 0)
        return sql_errno(sql) == MYSQL_ER_XAER_RMERR || sql_errno(sql) == ER_SPECIFIC_ACCESS_DENIED_ERROR ? 0
                                                                                                          : r;

    while (sql_rows_next(rows))
        count++;
    return count;
}

static int check_xa(Checker *checker, Error *error) {
    uint64_t used;

    if (has_right(checker, "XA_RECOVER_ADMIN")) {
        int count = seed_count_prepared(checker->sql, error);
        if (count > 0)
            add(&checker->checks.obstacles,
                "XA RECOVER shows prepared transactions: commit them or roll them back");
        return MIN(count, 0);
    }

    int r = read_number(checker->sql, "SHOW GLOBAL STATUS LIKE 'Com_xa_prepare'", &used, error);
    if (r < 0)
        return r;
    if (used > 0)
        require_rights(checker, STRV("XA_RECOVER_ADMIN"), &checker->checks.obstacles);
    return 0;
}

static int check_clone_plugin(Checker *checker, Error *error) {
    _cleanup_free_ char *plugins = NULL;

    int r =
        list_names(checker->sql,
                   "SELECT plugin_name AS name FROM information_schema.plugins WHERE plugin_status = 'ACTIVE'"
                   " AND plugin_name IN ('clone', '" GUARD_PLUGIN "')",
                   &plugins, error);
    if (r < 0)
        return r;

    if (!plugins)
        add(&checker->checks.against_clone,
            "it lacks the plugin: run INSTALL PLUGIN clone SONAME 'mysql_clone.so'");
    else if (strstr(plugins, GUARD_PLUGIN))
        add(&checker->checks.against_clone, "it is a mysqlop cluster, which lets no client clone it");
    return 0;
}

static int check_clone(Checker *checker, Error *error) {
    char ***obstacles = &checker->checks.against_clone;
    _cleanup_free_ char *foreign = NULL;

    if (checker->target->names_host)
        add(obstacles, "CLONE cannot check the name in the certificate: set spec.source.tls to VerifyCA");
    if (strchr(checker->request->upstream.host, ':'))
        add(obstacles, "CLONE takes no IPv6 address: use a name as spec.source.host");

    int r = check_clone_plugin(checker, error);
    if (r < 0 || !has_right(checker, "PROCESS"))
        return r;

    r = list_names(
        checker->sql,
        "SELECT name FROM information_schema.innodb_tablespaces LEFT JOIN information_schema.innodb_datafiles USING (space)"
        " WHERE encryption = 'Y' OR (path LIKE '/%' AND space_type != 'Undo')",
        &foreign, error);
    if (r < 0)
        return r;
    if (foreign)
        add(obstacles, "tablespaces are encrypted, or outside the data directory (%s)", foreign);

    return read_number(checker->sql,
                       "SELECT SUM(file_size) AS value FROM information_schema.innodb_tablespaces",
                       &checker->checks.file_size, error);
}

static void require_room(const Checker *checker, uint64_t size, char ***obstacles) {
    uint64_t needed = size + size / 5 + ROOM_FIXED;

    if (checker->target->room < needed)
        add(obstacles,
            "the copy needs about %" PRIu64 " MiB, and the volume has %" PRIu64 " MiB: raise spec.storage",
            needed / MIB, checker->target->room / MIB);
}

static int check_room(Checker *checker, Error *error) {
    SeedChecks *checks = &checker->checks;

    int r = read_number(checker->sql,
                        "SELECT SUM(data_length + index_length) AS value FROM information_schema.tables"
                        " WHERE table_type = 'BASE TABLE' AND " SCHEMA_COPIED_TABLES,
                        &checks->table_size, error);
    if (r < 0)
        return r;

    require_room(checker, checks->table_size, &checks->obstacles);
    require_room(checker, checks->file_size, &checks->against_clone);
    return 0;
}

int seed_checks_run(Sql *sql, const SeedRequest *request, const SeedTarget *target, SeedChecks *ret,
                    Error *error) {
    static int (*const steps[])(Checker * checker, Error * error) = {
        read_variables,
        check_account,
        check_version,
        check_binlog,
        check_settings,
        check_tables,
        check_encryption_settings,
        check_labels,
        check_libraries,
        check_xa,
        check_clone,
        check_room,
    };
    _cleanup_(checker_done) Checker checker = {.sql = sql, .request = request, .target = target};

    for (size_t i = 0; i < ELEMENTSOF(steps); i++) {
        int r = steps[i](&checker, error);
        if (r < 0)
            return r;
    }

    *ret = TAKE_STRUCT(checker.checks);
    return 0;
}
