/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/seed/accounts.h"

#include <mysqld_error.h>

#include "api/mysql/account.h"
#include "cmd/mysqlop-backup/config.h"
#include "cmd/mysqlop-backup/seed/adopt.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/accounts/import/plan.h"
#include "mysql/accounts/import/rows.h"
#include "mysql/accounts/privileges.h"
#include "mysql/accounts/root.h"
#include "mysql/accounts/system.h"

/* The names of the copies that keep a clone's grant tables until its accounts have been created again. */
#define SAVED_PREFIX "mysqlop_seed_"

#define NOTE_NAMES_SIZE_MAX 160

/* The copy of `user` is made last and dropped first, so while it exists, all of the copies do. */
static const char *const grant_tables[] = {
    "db",           "tables_priv", "columns_priv",  "procs_priv", "global_grants",
    "proxies_priv", "role_edges",  "default_roles", "user",       NULL,
};

/* The accounts with which a managed service runs its server. Its roles, such as rds_superuser_role, are not
 * among them, since the customer's administrator gets all its privileges from one. */
static const char *const service_users[] = {
    "rdsadmin", "rdsproxyadmin", "rdsrepladmin", "rdsrepladmin_priv_checks_user", "azure_superuser", NULL,
};

static int save_tables(Sql *local, Error *error) {
    int r = sql_run(local, error, "SELECT 1 FROM mysql." SAVED_PREFIX "user");
    if (r >= 0 || sql_errno(local) != ER_NO_SUCH_TABLE)
        return r;

    error_done(error);
    STRV_FOREACH (table, grant_tables) {
        r = sql_run(local, error, "DROP TABLE IF EXISTS mysql." SAVED_PREFIX "%s", *table);
        if (r < 0)
            return r;

        r = sql_run(local, error,
                    "CREATE TABLE mysql." SAVED_PREFIX "%s ENGINE = InnoDB AS SELECT * FROM mysql.%s", *table,
                    *table);
        if (r < 0)
            return r;
    }
    return 0;
}

static int drop_saved_tables(Sql *local, Error *error) {
    for (size_t i = ELEMENTSOF(grant_tables) - 1; i > 0; i--) {
        int r = sql_run(local, error, "DROP TABLE IF EXISTS mysql." SAVED_PREFIX "%s", grant_tables[i - 1]);
        if (r < 0)
            return r;
    }
    return 0;
}

static int read_table(Sql *sql, const char *prefix, const char *table, DumpAccounts *accounts, Error *error) {
    _cleanup_free_ char *query = xasprintf("SELECT * FROM mysql.%s%s", prefix, table);
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, query, &rows, error);
    if (r < 0)
        return r;

    account_rows_read_result(table, rows, accounts);
    return 0;
}

static int read_accounts(Sql *upstream, Sql *local, bool cloned, DumpAccounts *accounts, Error *error) {
    Sql *sql = cloned ? local : upstream;
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(upstream, "SELECT 1 FROM DUAL WHERE @@partial_revokes", &rows, error);
    if (r < 0)
        return r;
    accounts->partial_revokes = sql_rows_next(rows);

    r = sql_run(sql, error, "SET SESSION time_zone = '+00:00'");
    if (r < 0)
        return r;

    r = cloned ? save_tables(local, error) : 0;
    if (r < 0)
        return r;

    STRV_FOREACH (table, grant_tables) {
        r = read_table(sql, cloned ? SAVED_PREFIX : "", *table, accounts, error);
        if (r < 0)
            return r;
    }
    return 0;
}

/* If one of them is the definer of a user's object, it stays as a locked account that has all privileges on
 * the databases of such objects, and no others. */
static int replace_service_account(Sql *local, DumpAccounts *accounts, DumpAccount *account, Error *error) {
    _cleanup_free_ char *definer = xasprintf("%s@%s", account->user, account->host);
    _cleanup_free_ char *literal = sql_string(definer), *name = dump_account_key(account);
    _cleanup_free_ char *query =
        xasprintf("SELECT DISTINCT db FROM (SELECT table_schema AS db, definer FROM information_schema.views "
                  "UNION SELECT routine_schema, definer FROM information_schema.routines "
                  "UNION SELECT trigger_schema, definer FROM information_schema.triggers "
                  "UNION SELECT event_schema, definer FROM information_schema.events) AS objects "
                  "WHERE definer = %s AND db NOT IN ('mysql', 'sys')",
                  literal);
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(local, query, &rows, error);
    if (r < 0)
        return r;

    dump_accounts_drop(accounts, account);
    while (sql_rows_next(rows)) {
        _cleanup_free_ char *database =
            target_grant_name(&(Target){accounts->partial_revokes}, strempty(sql_rows_get(rows, "db")));
        DumpGrant *grant = dump_account_grant(account, GRANT_DATABASE, database, NULL);

        account->defined = account->locked = true;
        for (const StaticPrivilege *privilege = static_privileges; privilege->name; privilege++)
            if (privilege->levels & GRANT_DATABASE)
                json_set(grant->privileges, privilege->name, json_boolean(false));
    }

    _cleanup_free_ char *printable = text_printable(name);
    log_info("%s belongs to the managed service, and %s.", printable,
             account->defined ? "stays only as a locked definer" : "is left out");
    return 0;
}

/* Leaves what MySQL itself needs, and the accounts that this session and its procedures run as. The grant
 * tables may have rows for an account that mysql.user lacks. */
static int drop_accounts(Sql *local, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(local,
                      "SELECT user, host FROM (SELECT user, host FROM mysql.user "
                      "UNION SELECT user, host FROM mysql.db UNION SELECT user, host FROM mysql.tables_priv "
                      "UNION SELECT user, host FROM mysql.procs_priv) AS accounts "
                      "WHERE NOT (" ACCOUNT_IS_BUILT_IN ") OR user = '" ACCOUNT_RECONCILER "'",
                      &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        _cleanup_free_ char *name = account_quote(sql_rows_get(rows, "user"), sql_rows_get(rows, "host"));

        r = sql_run(local, error, "DROP USER IF EXISTS %s", name);
        if (r < 0)
            return r;
    }
    return sql_run(local, error, "SET GLOBAL partial_revokes = OFF");
}

static int create_root(Sql *local, Error *error) {
    _cleanup_free_ char *secrets = config_path(AGENT_SECRETS_DIR), *password = NULL, *unused = NULL;
    size_t size;

    int r = secret_read(secrets, "root-password", &password, &size, error);
    if (r < 0)
        return r;

    r = accounts_initial_sql(password, size, &unused, error);
    if (r < 0)
        return r;

    _cleanup_free_ char *literal = sql_string(password);
    r = sql_run(local, error, "CREATE USER %s IDENTIFIED WITH caching_sha2_password BY %s", ROOT_QUOTED,
                literal);
    if (r < 0)
        return r;

    return root_restore(local, error);
}

/* Appends "HEADING: a, b and 3 more" for the accounts of which the plan says something that starts so. */
static void summarize(Json *findings, const char *prefix, const char *heading, Json *notes) {
    _cleanup_json_ Json *seen = json_new_object();
    _cleanup_buffer_ Buffer names = {};
    size_t more = 0;

    JSON_ARRAY_FOREACH (finding, findings) {
        const char *account = json_get_string(finding, "account");

        if (!account || json_get(seen, account) ||
            !text_skip_prefix(json_get_string(finding, "message"), prefix))
            continue;

        _cleanup_free_ char *name = text_printable(account);
        json_set(seen, account, json_boolean(true));
        if (names.size + strlen(name) > NOTE_NAMES_SIZE_MAX)
            more++;
        else
            buffer_printf(&names, "%s%s", names.size > 0 ? ", " : "", name);
    }

    if (more > 0)
        buffer_printf(&names, "%s%zu more", names.size > 0 ? " and " : "", more);
    if (names.size > 0)
        json_append(notes, json_stringf("%s: %s", heading, names.data));
}

static void report(const AccountPlan *plan, Json *notes) {
    _cleanup_json_ Json *findings = account_plan_notes(plan), *created = account_plan_imported(plan);

    JSON_ARRAY_FOREACH (finding, findings) {
        _cleanup_free_ char *account = text_printable(json_get_string(finding, "account") ?: "Accounts");
        _cleanup_free_ char *message = text_printable(json_get_string(finding, "message"));

        log_notice("%s: %s.", account, message);
    }

    log_info("Created %zu of the source's accounts and roles.", json_length(created));
    summarize(findings, "left out", "Accounts left out", notes);
    summarize(findings, "stays locked", "Accounts locked until they get a password", notes);
    summarize(findings, "did not get", "Accounts with fewer privileges than on the source", notes);
    summarize(findings, "no client can reach", "Accounts for a host name, which no client matches", notes);
}

static int create_accounts(Sql *local, const DumpAccounts *accounts, Json *notes, Error *error) {
    _cleanup_target_ Target target = {};

    int r = target_read(local, &target, error);
    if (r < 0)
        return r;

    _cleanup_(account_plan_freep) AccountPlan *plan = account_plan_new(accounts, &target, NULL);
    for (AccountStage stage = 0; stage < ACCOUNT_STAGE_COUNT; stage++) {
        const char *statement;
        uint64_t line;

        free(account_plan_script(plan, stage));
        for (size_t i = 0; (statement = account_plan_statement(plan, i, &line)); i++) {
            _cleanup_error_ Error refusal = {};

            r = sql_run(local, &refusal, "%s", statement);
            if (r >= 0)
                continue;

            /* A mysqld that is gone has refused nothing. */
            if (sql_run(local, NULL, "DO 0") < 0)
                return error_set(error, r, "%s", error_message(&refusal, r));
            account_plan_fail(plan, line, error_message(&refusal, r));
        }
    }

    report(plan, notes);
    return 0;
}

int seed_accounts(Sql *upstream, Sql *local, bool cloned, Json *notes, Error *error) {
    _cleanup_(dump_accounts_done) DumpAccounts accounts = {};

    int r = sql_run_all(local, STRV(SQL_SESSION, "SET SESSION sql_require_primary_key = OFF"), error);
    if (r < 0)
        return r;

    r = seed_adopt(local, cloned, notes, error);
    if (r < 0)
        return r;

    r = read_accounts(upstream, local, cloned, &accounts, error);
    if (r < 0)
        return error_wrap(error, r, "cannot read the source's accounts");

    HASHMAP_FOREACH (entry, accounts.accounts) {
        DumpAccount *account = entry.value;

        if (!account->defined || !strv_contains(service_users, account->user))
            continue;

        r = replace_service_account(local, &accounts, account, error);
        if (r < 0)
            return error_wrap(error, r, "cannot read the definers");
    }

    r = drop_accounts(local, error);
    if (r < 0)
        return error_wrap(error, r, "cannot remove the accounts that came with the data");

    r = create_root(local, error);
    if (r < 0)
        return error_wrap(error, r, "cannot create root");

    r = create_accounts(local, &accounts, notes, error);
    if (r < 0)
        return error_wrap(error, r, "cannot create the source's accounts");

    return drop_saved_tables(local, error);
}
