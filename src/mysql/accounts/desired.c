/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/accounts/desired.h"

#include "api/mysql/account.h"
#include "api/mysql/password-hash.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "mysql/accounts/account-row.h"
#include "mysql/accounts/local-scope.h"
#include "mysql/accounts/migration.h"
#include "mysql/accounts/placeholder.h"
#include "mysql/accounts/privileges.h"
#include "mysql/accounts/retire.h"
#include "mysql/accounts/system.h"
#include "protocol/accounts.h"

/* One account in MySQL, and what it should be. It borrows all but its name and its row. */
typedef struct Account {
    const UserSpec *spec;
    const char *host; /* the spec's, or a placeholder's */
    const char *resource;
    const char *password, *old_password, *hash;
    Json *memo;

    char *name; /* quoted */
    AccountRow row;
} Account;

void apply_outcome_done(ApplyOutcome *outcome) {
    free(outcome->definer_of);
    *outcome = (ApplyOutcome){};
}

/* Runs the query, which it frees, and replaces *rows by the result. Returns 1 with *rows at the
 * first row, or 0 if there is no row. */
static int query_one(Sql *sql, char *taken_query, SqlRows **rows, Error *error) {
    _cleanup_free_ char *query = taken_query;

    sql_rows_free(TAKE_PTR(*rows));
    int r = sql_query(sql, query, rows, error);
    if (r < 0)
        return r;

    return sql_rows_next(*rows);
}

/* Servers differ in whether they call the 3-byte UTF-8 utf8 or utf8mb3, so either prefix is ignored. */
static const char *skip_utf8_prefix(const char *name) {
    STRV_FOREACH (prefix, STRV("utf8mb3", "utf8"))
        if (strncasecmp(name, *prefix, strlen(*prefix)) == 0)
            return name + strlen(*prefix);
    return name;
}

/* Compares the names of two character sets or collations. Anything matches if none is wanted. */
static bool charset_matches(const char *have, const char *want) {
    return !want || strcasecmp(skip_utf8_prefix(strempty(have)), skip_utf8_prefix(want)) == 0;
}

static int drop_database(Sql *sql, const char *quoted_name, Error *error) {
    int r = sql_run(sql, error, "DROP DATABASE %s", quoted_name);
    if (r < 0)
        return r;
    return 1;
}

static int apply_database(Sql *sql, Json *desired, bool *usable, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;
    DatabaseSpec spec;

    int r = database_spec_parse(desired, &spec, error);
    if (r < 0)
        return r;

    _cleanup_free_ char *name = sql_name(spec.name), *text = sql_string(spec.name);
    r = query_one(
        sql,
        xasprintf("SELECT default_character_set_name AS encoding, default_collation_name AS ordering "
                  "FROM information_schema.schemata WHERE schema_name = %s",
                  text),
        &rows, error);
    if (r < 0)
        return r;

    bool exists = r > 0;
    *usable = exists;
    if (json_get_bool(desired, "drop"))
        return exists ? drop_database(sql, name, error) : 0;
    if (exists && charset_matches(sql_rows_get(rows, "encoding"), spec.character_set) &&
        charset_matches(sql_rows_get(rows, "ordering"), spec.collation))
        return 0;

    r = sql_run(sql, error, "%s DATABASE %s%s%s%s%s", exists ? "ALTER" : "CREATE", name,
                spec.character_set ? " CHARACTER SET " : "", strempty(spec.character_set),
                spec.collation ? " COLLATE " : "", strempty(spec.collation));
    if (r < 0)
        return r;

    *usable = true;
    return 1;
}

static void account_done(Account *account) {
    free(account->name);
    account_row_done(&account->row);
}

static int account_read(Sql *sql, Account *account, Error *error) {
    return account_row_read(sql, account->spec->name, account->host, &account->row, error);
}

/* The caller calls account_done() after a failure too. */
static int account_open(Sql *sql, Json *desired, const UserSpec *spec, const char *host, Json *memo,
                        Account *account, Error *error) {
    if (!json_get(memo, host))
        json_set(memo, host, json_new_object());

    *account = (Account){
        .spec = spec,
        .host = host,
        .resource = json_get_string(desired, "metadata", "name"),
        .password = json_get_string(desired, "password"),
        .old_password = json_get_string(desired, "oldPassword"),
        .hash = json_get_string(desired, "hash"),
        .memo = json_get(memo, host),
        .name = account_quote(spec->name, host),
    };
    return account_read(sql, account, error);
}

static bool has_password(const Account *account) {
    if (account->hash)
        return streq(account->row.hash, account->hash);
    return password_hash_matches(account->row.hash, account->password, account->memo);
}

static bool is_old_password(const Account *account, const char *hash) {
    return !streq(account->old_password, account->password) &&
           password_hash_matches(hash, account->old_password, account->memo);
}

/* An account that exists may be in use by others, with a password that nobody has declared. It is taken over
 * only if that is asked for, or if no client can lose its way in. */
static bool may_manage(const Account *account, const char *predecessor) {
    const AccountRow *row = &account->row;

    if (!row->exists || account->spec->adopt || account_row_belongs_to(row, account->resource))
        return true;
    if (predecessor && streq(row->owner, predecessor))
        return true;
    return (row->locked && row->has_our_lock) || has_password(account) || is_old_password(account, row->hash);
}

/* A placeholder whose exact user and host a MySQLUser names is an ordinary account from then on. */
static char *format_mark(const Account *account) {
    _cleanup_json_ Json *attributes = JSON_OBJECT({ATTRIBUTE_OWNER, json_string(account->resource)});

    if (account->row.placeholder)
        json_object_object_add(attributes, ATTRIBUTE_PLACEHOLDER, NULL);

    _cleanup_free_ char *text = json_format(attributes), *quoted = sql_string(text);
    return xasprintf("ATTRIBUTE %s", quoted);
}

static int converge_mark(Sql *sql, const Account *account, Error *error) {
    if (!account->row.exists || streq(account->row.owner, account->resource))
        return 0;

    _cleanup_free_ char *mark = format_mark(account);
    int r = sql_run(sql, error, "ALTER USER %s %s", account->name, mark);
    if (r < 0)
        return r;
    return 1;
}

static char *format_credential(const Account *account) {
    _cleanup_free_ char *value =
        account->hash ? text_hex(account->hash, strlen(account->hash)) : sql_string(account->password);

    return xasprintf("%s%s", account->hash ? "AS 0x" : "BY ", value);
}

/* MySQL keeps the second password through a change that does not ask to retain the first. So asking only when
 * the first is the old password means that no repeated change, and no repair of one that was made by hand,
 * pushes the old password out. MySQL cannot keep a password through a change of the plugin.
 *
 * A server that follows the cluster from outside may have an account that the cluster lacks, or lack one that
 * it has. With IF EXISTS and IF NOT EXISTS, neither stops its applier. */
static int set_password(Sql *sql, Account *account, const char *plugin, Error *error) {
    const AccountRow *row = &account->row;
    _cleanup_free_ char *credential = format_credential(account);
    _cleanup_free_ char *mark = row->exists ? NULL : format_mark(account);
    bool retain = streq(row->plugin, plugin) && is_old_password(account, row->hash);

    int r = sql_run(sql, error, "%s %s IDENTIFIED WITH %s %s%s " PASSWORD_POLICY " %s",
                    row->exists ? "ALTER USER IF EXISTS" : "CREATE USER IF NOT EXISTS", account->name, plugin,
                    credential, retain ? " RETAIN CURRENT PASSWORD" : "", strempty(mark));
    if (r < 0)
        return r;

    r = account_read(sql, account, error);
    if (r < 0)
        return r;
    if (!row->exists || (mark && !streq(row->owner, account->resource)))
        return error_set(error, -EAGAIN, "somebody else has just created or dropped the account");

    if (!account->hash)
        password_hash_remember(row->hash, account->password, account->memo);
    return 1;
}

static bool password_is_current(const Account *account, const char *plugin) {
    return streq(account->row.plugin, plugin) && !account->row.expired && has_password(account);
}

/* Creates the account or sets its password, if needed, and returns whether it did. */
static int converge_password(Sql *sql, Account *account, const char *plugin, Error *error) {
    if (isempty(account->password) && isempty(account->hash))
        return error_set(error, -EINVAL, "there is no password");
    if (password_is_current(account, plugin))
        return 0;
    return set_password(sql, account, plugin, error);
}

static int converge_old_password(Sql *sql, const Account *account, ApplyOutcome *outcome, Error *error) {
    outcome->keeps_old_password = is_old_password(account, account->row.old_hash);
    if (!account->row.old_hash || outcome->keeps_old_password)
        return 0;

    int r = sql_run(sql, error, "ALTER USER %s DISCARD OLD PASSWORD", account->name);
    if (r < 0)
        return r;
    return 1;
}

/* The spec's roles, as a privilege set has them. NULL if there are none. */
static Json *roles_from_spec(const UserSpec *spec) {
    Json *roles = json_length(spec->roles) > 0 ? json_new_object() : NULL;

    JSON_ARRAY_FOREACH (role, spec->roles) {
        _cleanup_free_ char *name = account_quote(json_as_string(role), "%");

        json_set(roles, name, json_boolean(true));
    }
    return roles;
}

/* A role gives nothing until it is active, which few applications see to. So each is a default role. */
static int converge_default_roles(Sql *sql, const Account *account, Error *error) {
    _cleanup_free_ char *user = sql_string(account->spec->name), *host = sql_string(account->host);
    _cleanup_rows_ SqlRows *rows = NULL;

    if (json_length(account->spec->roles) == 0)
        return 0;

    int r =
        query_one(sql,
                  xasprintf("SELECT 1 FROM mysql.role_edges LEFT JOIN mysql.default_roles ON user = to_user "
                            "AND host = to_host AND default_role_user = from_user "
                            "AND default_role_host = from_host "
                            "WHERE to_user = %s AND to_host = LOWER(%s) AND user IS NULL",
                            user, host),
                  &rows, error);
    if (r <= 0)
        return r;

    r = sql_run(sql, error, "ALTER USER %s DEFAULT ROLE ALL", account->name);
    if (r < 0)
        return r;
    return 1;
}

/* Sets the account's connection limit, privileges and roles. Returns whether any has changed. */
static int converge_privileges(Sql *sql, const Account *account, Error *error) {
    const UserSpec *spec = account->spec;
    _cleanup_json_ Json *want = NULL;
    bool changed = account->row.max_connections != spec->max_connections;
    int r;

    if (changed) {
        r = sql_run(sql, error, "ALTER USER %s WITH MAX_USER_CONNECTIONS %u", account->name,
                    spec->max_connections);
        if (r < 0)
            return r;
    }

    _cleanup_migration_lock_ bool locked = migration_lock_acquire();
    r = privileges_from_grants(sql, spec->grants, &want, error);
    if (r < 0)
        return r;
    json_set(want, PRIVILEGES_ROLES, roles_from_spec(spec));

    /* A grant that fails must not keep the roles from being active. */
    int granted = privileges_converge(sql, spec->name, account->host, want, error);
    r = converge_default_roles(sql, account, granted < 0 ? NULL : error);
    if (granted < 0)
        return granted;
    if (r < 0)
        return r;
    return changed || granted > 0 || r > 0;
}

/* Lifts the lock of an import, a deletion or a move. The attribute is removed with it, so that a lock which
 * an administrator sets later is left alone. */
static int unlock(Sql *sql, const Account *account, Error *error) {
    return sql_run(sql, error,
                   "ALTER USER %s ACCOUNT UNLOCK ATTRIBUTE '{\"" ATTRIBUTE_PLACEHOLDER_LOCK "\": null}'",
                   account->name);
}

static int converge_account(Sql *sql, Account *account, ApplyOutcome *outcome, Error *error) {
    int r = converge_password(sql, account, account->spec->plugin, error);
    if (r < 0)
        return r;
    bool changed = r > 0;

    r = converge_old_password(sql, account, outcome, error);
    if (r < 0)
        return r;
    changed |= r > 0;
    outcome->usable = true;

    /* A placeholder loses the privileges that the import gave it before it is unlocked. It is unlocked even
     * if a grant fails, so that the application can log in, and the failed grant is the error to report. */
    r = converge_privileges(sql, account, error);
    if (account->row.has_our_lock) {
        int unlocked = unlock(sql, account, r < 0 ? NULL : error);

        outcome->usable = unlocked >= 0;
        if (unlocked < 0 && r >= 0)
            return unlocked;
        changed = true;
    }
    if (r < 0)
        return r;
    return changed || r > 0;
}

static int apply_account(Sql *sql, Json *desired, Account *account, ApplyOutcome *outcome, Error *error) {
    const char *user = account->spec->name;
    bool lock = json_get_bool(desired, "lock");

    if (!lock && !json_get_bool(desired, "drop"))
        return converge_account(sql, account, outcome, error);
    if (!account->row.exists)
        return 0;
    if (!lock)
        return retire_drop(sql, user, account->host, &account->row, &outcome->definer_of, error);

    outcome->locked = true;
    return retire_lock(sql, user, account->host, &account->row, error);
}

/* An import may have created a placeholder such as app@10.%, which MySQL picks instead of app@% for clients
 * in that range. It cannot be dropped, because views or routines name it as their definer. So it is kept
 * equal to app@%. */
static int apply_to_placeholders(Sql *sql, Json *desired, const UserSpec *spec, Json *memo,
                                 ApplyOutcome *outcome, Error *error) {
    _cleanup_free_ char *user = sql_string(spec->name);
    _cleanup_free_ char *query =
        xasprintf("SELECT host FROM mysql.user WHERE user = %s AND host <> '%%'", user);
    _cleanup_rows_ SqlRows *rows = NULL;
    bool changed = false;

    if (!streq(spec->host, "%"))
        return 0;

    int r = sql_query(sql, query, &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        _cleanup_(account_done) Account account = {};

        r = account_open(sql, desired, spec, strempty(sql_rows_get(rows, "host")), memo, &account, error);
        if (r < 0)
            return r;
        if (!account.row.placeholder || !host_matches_addresses(account.host))
            continue;

        r = apply_account(sql, desired, &account, outcome, error);
        if (r < 0)
            return r;
        changed |= r > 0;
    }
    return changed;
}

/* Returns whether it has marked the account. With outcome->foreign, nothing more may be done. */
static int claim_account(Sql *sql, Json *desired, const Account *account, ApplyOutcome *outcome,
                         Error *error) {
    if (json_get_bool(desired, "drop") || json_get_bool(desired, "lock")) {
        outcome->foreign = account->row.exists && !account_row_belongs_to(&account->row, account->resource);
        return 0;
    }

    outcome->foreign = !may_manage(account, json_get_string(desired, "predecessor"));
    if (outcome->foreign)
        return error_set(error, -EEXIST, "the account exists, and has another password");
    return converge_mark(sql, account, error);
}

static int apply_user(Sql *sql, Json *desired, const UserSpec *spec, Json *memo, ApplyOutcome *outcome,
                      Error *error) {
    _cleanup_(account_done) Account account = {};
    _cleanup_error_ Error placeholder_error = {};

    int r = account_open(sql, desired, spec, spec->host, memo, &account, error);
    if (r < 0)
        return r;

    int marked = claim_account(sql, desired, &account, outcome, error);
    if (marked < 0 || outcome->foreign)
        return marked;

    /* An error here is reported last. A bad grant fails for a placeholder first, and must not keep the
     * account itself from getting its password. */
    int placeholders = apply_to_placeholders(sql, desired, spec, memo, outcome, &placeholder_error);
    outcome->usable = false;

    r = apply_account(sql, desired, &account, outcome, error);
    if (r < 0)
        return r;
    if (placeholders < 0)
        return error_set(error, placeholders, "%s", error_message(&placeholder_error, placeholders));
    return marked > 0 || placeholders > 0 || r > 0;
}

/* Only root's password is managed. Root keeps its authentication plugin, which an administrator may have
 * changed for the sake of old clients. */
static int apply_root(Sql *sql, Json *desired, Json *memo, ApplyOutcome *outcome, Error *error) {
    const UserSpec spec = {.name = ACCOUNT_ROOT, .host = "%"};
    _cleanup_(account_done) Account account = {};

    int r = account_open(sql, desired, &spec, spec.host, memo, &account, error);
    if (r < 0)
        return r;
    if (!account.row.exists)
        return error_set(error, -ENOENT, "the root account has been dropped");

    _cleanup_free_ char *plugin = xstrdup(account.row.plugin);
    if (account.password && password_is_current(&account, plugin)) {
        outcome->usable = true;
        return 0;
    }

    /* A server that follows the cluster has a root of its own. */
    r = local_scope_enter(sql, error);
    if (r < 0)
        return r;

    r = converge_password(sql, &account, plugin, error);
    local_scope_leave(sql);
    outcome->usable = r >= 0;
    return r;
}

int desired_account_apply(Sql *sql, Json *desired, Json *memo, ApplyOutcome *outcome, Error *error) {
    const char *kind = json_get_string(desired, "kind");
    _cleanup_user_spec_ UserSpec spec = {};

    if (streq(kind, KIND_DATABASE))
        return apply_database(sql, desired, &outcome->usable, error);
    if (streq(kind, DESIRED_ACCOUNT_KIND_ROOT))
        return apply_root(sql, desired, memo, outcome, error);
    if (!streq(kind, KIND_USER))
        return error_set(error, -EOPNOTSUPP, "this member's agent does not know the kind %s", strempty(kind));

    int r = user_spec_parse(desired, &spec, error);
    if (r < 0)
        return r;

    return apply_user(sql, desired, &spec, memo, outcome, error);
}

int desired_account_end_sessions(Sql *sql, Json *desired, Error *error) {
    _cleanup_user_spec_ UserSpec spec = {};

    int r = user_spec_parse(desired, &spec, error);
    if (r < 0)
        return r;

    return retire_end_sessions(sql, spec.name, spec.host, error);
}
