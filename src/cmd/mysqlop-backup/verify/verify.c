/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/verify/verify.h"

#include "api/mysql/settings.h"
#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/server-position.h"
#include "cmd/mysqlop-backup/temporary-mysqld.h"
#include "cmd/mysqlop-backup/verify/tablespace.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define ER_INDEX_CORRUPT 1712
#define ER_TABLESPACE_MISSING 1812
#define ER_TABLESPACE_DISCARDED 1814
#define ER_TABLE_CORRUPT 1877

char *table_full_name(const char *database, const char *table) {
    _cleanup_free_ char *first = sql_name(database), *second = sql_name(table);

    return xasprintf("%s.%s", first, second);
}

static int open_table(Sql *sql, const char *table, TableVisitor visit, void *userdata, Error *error) {
    if (sql_run(sql, error, "SELECT 1 FROM %s LIMIT 1", table) >= 0)
        return visit(sql, table, userdata, error);

    unsigned number = sql_errno(sql);
    if (number == ER_TABLESPACE_DISCARDED) /* the table has no data on the donor either */
        return 0;

    bool damaged =
        number == ER_INDEX_CORRUPT || number == ER_TABLESPACE_MISSING || number == ER_TABLE_CORRUPT;
    return error_wrap(error, damaged ? FAILURE_DAMAGED : -EIO, "table %s", table);
}

int tables_open(Sql *sql, TableVisitor visit, void *userdata, Error *error) {
    _cleanup_rows_ SqlRows *tables = NULL;

    int r = sql_query(sql,
                      "SELECT table_schema AS db, table_name AS name FROM information_schema.tables "
                      "WHERE engine = 'InnoDB' AND table_schema NOT IN ('mysql', 'sys')",
                      &tables, error);
    if (r < 0)
        return r;

    while (sql_rows_next(tables)) {
        _cleanup_free_ char *table =
            table_full_name(sql_rows_get(tables, "db"), sql_rows_get(tables, "name"));

        r = open_table(sql, table, visit, userdata, error);
        if (r < 0)
            return r;
    }
    return 0;
}

static int count_table(Sql *sql, const char *table, void *userdata, Error *error) {
    uint64_t *count = userdata;

    ++*count;
    return 0;
}

static int start_mysqld(TemporaryMysqld *mysqld, const char *data, const Manifest *manifest,
                        const char *plugins, Error *error) {
    _cleanup_json_ Json *settings = temporary_mysqld_small_settings(manifest->settings);

    json_set(settings, SETTING_PLUGINS, json_string(plugins));
    return temporary_mysqld_start(mysqld, &(TemporaryMysqldOptions){data, .overrides = settings}, error);
}

/* Steps 1 and 2 of the verification. */
static int open_copy(const char *data, Manifest *manifest, const char *plugins, Error *error) {
    _cleanup_temporary_mysqld_ TemporaryMysqld mysqld = {};
    _cleanup_server_position_ ServerPosition position = {};

    int r = start_mysqld(&mysqld, data, manifest, plugins, error);
    if (r < 0)
        return r;

    /* The clone of a replica has its replication channel, whose password must not end up in the store. That
     * of a standby's primary has the upstream's, which a restored cluster must not keep. */
    r = sql_run(mysqld.sql, error, "RESET REPLICA ALL");
    if (r < 0)
        return r;

    manifest->tables = 0;
    r = tables_open(mysqld.sql, count_table, &manifest->tables, error);
    if (r < 0)
        return r;

    r = server_position_read(mysqld.sql, &position, error);
    if (r < 0)
        return r;

    text_replace(&manifest->server_version, sql_server_version(mysqld.sql));
    gtid_set_assign(&manifest->gtids, &position.executed);
    return temporary_mysqld_stop(&mysqld, error);
}

/* Tries to get a clean shutdown without reading any table, which allows the stricter checks of pages. */
static DataState recover_copy(const char *data, const Manifest *manifest, const char *plugins) {
    _cleanup_temporary_mysqld_ TemporaryMysqld mysqld = {};

    if (start_mysqld(&mysqld, data, manifest, plugins, NULL) < 0 || temporary_mysqld_stop(&mysqld, NULL) < 0)
        return DATA_NEEDS_RECOVERY;
    return DATA_CLEAN;
}

int backup_verify(const char *data, Manifest *manifest, const char *plugins, Error *error) {
    _cleanup_error_ Error cause = {};

    int r = open_copy(data, manifest, plugins, &cause);
    if (r >= 0)
        return tablespaces_check(data, DATA_CLEAN, &manifest->pages, error);
    if (r == FAILURE_DAMAGED)
        return error_set(error, r, "%s", error_message(&cause, r));

    /* mysqld has failed. It crashes when it reads a damaged page, but it may also have run out of memory or
     * disk space. Checking the pages tells which. */
    if (tablespaces_check(data, recover_copy(data, manifest, plugins), NULL, error) == FAILURE_DAMAGED)
        return FAILURE_DAMAGED;
    return error_set(error, -EIO, "%s", error_message(&cause, r));
}
