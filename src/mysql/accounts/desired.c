/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/accounts/desired.h"

#include "api/mysql/account.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "mysql/accounts/placeholder.h"
#include "mysql/accounts/privileges.h"
#include "mysql/accounts/system.h"
#include "protocol/accounts.h"

#define LOGIN_TIMEOUT (5 * USEC_PER_SEC)

#define HAS_ATTRIBUTE(name) "JSON_CONTAINS_PATH(user_attributes, 'one', '$.metadata." name "')"
#define IS_PLACEHOLDER HAS_ATTRIBUTE(ATTRIBUTE_PLACEHOLDER)
#define IS_LOCKED_BY_IMPORT HAS_ATTRIBUTE(ATTRIBUTE_PLACEHOLDER_LOCK)

/* Runs the query, which it frees, and replaces *rows by the result. Returns 1 with *rows at the
 * placeholder_error row, or 0 if there is no row. */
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

/* `kind` is DATABASE or USER. Returns whether there was anything to drop. */
static int drop_if_exists(Sql *sql, const char *kind, const char *quoted_name, bool exists, Error *error) {
    if (!exists)
        return 0;

    int r = sql_run(sql, error, "DROP %s %s", kind, quoted_name);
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
        return drop_if_exists(sql, "DATABASE", name, exists, error);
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

static int read_account(Sql *sql, const UserSpec *spec, SqlRows **rows, Error *error) {
    _cleanup_free_ char *user = sql_string(spec->name), *host = sql_string(spec->host);

    return query_one(sql,
                     xasprintf("SELECT plugin, max_user_connections, password_expired, "
                               "HEX(authentication_string) AS hash, " IS_PLACEHOLDER
                               " AS placeholder, " IS_LOCKED_BY_IMPORT " AS locked_by_import FROM mysql.user "
                               "WHERE user = %s AND host = LOWER(%s)",
                               user, host),
                     rows, error);
}

/* The format of the stored hashes cannot be relied on, so the only way to test a password is to log in with
 * it. That is not possible for an account that is limited to certain hosts. */
static bool can_log_in(const UserSpec *spec, const char *password) {
    const SqlLogin login = {.user = spec->name, .password = password, .timeout = LOGIN_TIMEOUT};
    _cleanup_free_ char *account = xasprintf("%s@%%", spec->name);
    _cleanup_(sql_freep) Sql *sql = NULL;
    _cleanup_rows_ SqlRows *rows = NULL;

    return streq(spec->host, "%") && sql_connect(&login, &sql, NULL) >= 0 &&
           query_one(sql, xstrdup("SELECT CURRENT_USER() AS account"), &rows, NULL) > 0 &&
           streq(sql_rows_get(rows, "account"), account);
}

static Json *cache_entry_new(SqlRows *account, const char *password) {
    return JSON_ARRAY(json_string(sql_rows_get(account, "hash")), json_string(password));
}

static bool has_password(SqlRows *account, const UserSpec *spec, const char *password, Json *cache) {
    _cleanup_json_ Json *entry = cache_entry_new(account, password);

    return streq(sql_rows_get(account, "plugin"), spec->plugin) &&
           !streq(sql_rows_get(account, "password_expired"), "Y") &&
           (json_equal(entry, json_get(cache, "password")) || can_log_in(spec, password));
}

/* Creates the account or sets its password, if needed, and returns whether it did. *account is the account's
 * row of mysql.user, or NULL if there is none. It is read again after a change. */
static int converge_password(Sql *sql, const UserSpec *spec, const char *password, SqlRows **account,
                             Json *cache, Error *error) {
    _cleanup_free_ char *name = account_quote(spec->name, spec->host), *secret = sql_string(password);
    bool up_to_date = *account && has_password(*account, spec, password, cache);

    if (!up_to_date) {
        int r = sql_run(sql, error, "%s USER %s IDENTIFIED WITH %s BY %s " PASSWORD_POLICY,
                        *account ? "ALTER" : "CREATE", name, spec->plugin, secret);
        if (r < 0)
            return r;
        r = read_account(sql, spec, account, error);
        if (r < 0)
            return r;
    }

    json_set(cache, "password", cache_entry_new(*account, password));
    return !up_to_date;
}

/* Sets the account's connection limit and privileges. Returns whether either has changed. */
static int converge_privileges(Sql *sql, const UserSpec *spec, SqlRows *account, Error *error) {
    _cleanup_free_ char *name = account_quote(spec->name, spec->host);
    _cleanup_json_ Json *want = NULL;
    bool limit_differs = sql_rows_get_number(account, "max_user_connections") != spec->max_connections;
    int r;

    if (limit_differs) {
        r = sql_run(sql, error, "ALTER USER %s WITH MAX_USER_CONNECTIONS %u", name, spec->max_connections);
        if (r < 0)
            return r;
    }

    r = privileges_from_grants(sql, spec->grants, &want, error);
    if (r < 0)
        return r;

    r = privileges_converge(sql, spec->name, spec->host, want, error);
    if (r < 0)
        return r;
    return r > 0 || limit_differs;
}

/* Lifts the lock that an import has put on a placeholder. The attribute is removed with it, so that a lock
 * which an administrator sets later is left alone. */
static int unlock_placeholder(Sql *sql, const char *account, Error *error) {
    return sql_run(sql, error,
                   "ALTER USER %s ACCOUNT UNLOCK ATTRIBUTE '{\"" ATTRIBUTE_PLACEHOLDER_LOCK "\": null}'",
                   account);
}

static int apply_account(Sql *sql, Json *desired, const UserSpec *spec, Json *cache, bool *usable,
                         Error *error) {
    const char *password = json_get_string(desired, "password");
    _cleanup_free_ char *name = account_quote(spec->name, spec->host);
    _cleanup_rows_ SqlRows *account = NULL;
    bool root = !spec->grants; /* only root's password is managed, and not its privileges */

    int r = read_account(sql, spec, &account, error);
    if (r < 0)
        return r;
    if (r == 0)
        sql_rows_free(TAKE_PTR(account));

    if (!root && json_get_bool(desired, "drop"))
        return drop_if_exists(sql, "USER", name, account, error);
    if (root && !account)
        return error_set(error, -ENOENT, "the root account has been dropped");
    if (isempty(password))
        return error_set(error, -EINVAL, "there is no password");

    /* Root keeps its authentication plugin, which an administrator may have changed for the sake of old
     * clients. */
    UserSpec wanted = *spec;
    _cleanup_free_ char *plugin = root ? xstrdup(sql_rows_get(account, "plugin")) : NULL;
    wanted.plugin = plugin ?: spec->plugin;

    int changed = converge_password(sql, &wanted, password, &account, cache, error);
    *usable = changed >= 0;
    if (changed < 0 || root)
        return changed;

    /* A placeholder loses the privileges that the import gave it before it is unlocked. It is unlocked even
     * if a grant fails, so that the application can log in, and the failed grant is the error to report. */
    r = converge_privileges(sql, spec, account, error);
    if (sql_rows_get_number(account, "locked_by_import")) {
        int unlocked = unlock_placeholder(sql, name, r < 0 ? NULL : error);

        *usable = unlocked >= 0;
        if (unlocked < 0 && r >= 0)
            return unlocked;
        changed = true;
    }
    if (r < 0)
        return r;
    return changed > 0 || r > 0;
}

/* An import may have created a placeholder such as app@10.%, which MySQL picks instead of app@% for clients
 * in that range. It cannot be dropped, because views or routines name it as their definer. So it is kept
 * equal to app@%. */
static int apply_to_placeholders(Sql *sql, Json *desired, const UserSpec *spec, Json *cache, Error *error) {
    _cleanup_free_ char *user = sql_string(spec->name);
    _cleanup_free_ char *query =
        xasprintf("SELECT host FROM mysql.user WHERE user = %s AND host <> '%%' AND " IS_PLACEHOLDER, user);
    _cleanup_rows_ SqlRows *rows = NULL;
    bool changed = false, usable;

    int r = sql_query(sql, query, &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        UserSpec placeholder = *spec; /* a shallow copy, which must not be freed */

        placeholder.host = strempty(sql_rows_get(rows, "host"));
        if (!host_matches_addresses(placeholder.host))
            continue;
        if (!json_get(cache, placeholder.host))
            json_set(cache, placeholder.host, json_new_object());

        r = apply_account(sql, desired, &placeholder, json_get(cache, placeholder.host), &usable, error);
        if (r < 0)
            return r;
        changed |= r > 0;
    }
    return changed;
}

/* A placeholder whose exact user and host a MySQLUser names is an ordinary account from then on. */
static int adopt_placeholder(Sql *sql, const UserSpec *spec, Error *error) {
    _cleanup_free_ char *name = account_quote(spec->name, spec->host);
    _cleanup_rows_ SqlRows *account = NULL;

    int r = read_account(sql, spec, &account, error);
    if (r <= 0)
        return r;
    if (!sql_rows_get_number(account, "placeholder"))
        return 0;

    return sql_run(sql, error, "ALTER USER %s ATTRIBUTE '{\"" ATTRIBUTE_PLACEHOLDER "\": null}'", name);
}

static int apply_user(Sql *sql, Json *desired, const UserSpec *spec, Json *cache, bool *usable,
                      Error *error) {
    _cleanup_error_ Error placeholder_error = {};

    /* An error here is reported last. A bad grant fails for a placeholder first, and must not keep the
     * account itself from getting its password. */
    int placeholders = streq(spec->host, "%")
                           ? apply_to_placeholders(sql, desired, spec, cache, &placeholder_error)
                           : adopt_placeholder(sql, spec, &placeholder_error);
    int r = apply_account(sql, desired, spec, cache, usable, error);
    if (r < 0)
        return r;
    if (placeholders < 0)
        return error_set(error, placeholders, "%s", error_message(&placeholder_error, placeholders));
    return r > 0 || placeholders > 0;
}

int desired_account_apply(Sql *sql, Json *desired, Json *cache, bool *usable, Error *error) {
    const char *kind = json_get_string(desired, "kind");
    _cleanup_user_spec_ UserSpec spec = {.name = ACCOUNT_ROOT, .host = "%"};

    *usable = false;
    if (streq(kind, KIND_DATABASE))
        return apply_database(sql, desired, usable, error);
    if (streq(kind, DESIRED_ACCOUNT_KIND_ROOT))
        return apply_account(sql, desired, &spec, cache, usable, error);
    if (!streq(kind, KIND_USER))
        return error_set(error, -EOPNOTSUPP, "this member's agent does not know the kind %s", strempty(kind));

    int r = user_spec_parse(desired, &spec, error);
    if (r < 0)
        return r;

    return apply_user(sql, desired, &spec, cache, usable, error);
}
