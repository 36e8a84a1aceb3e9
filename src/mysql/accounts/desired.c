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

/* Leaves *rows at the first row, and returns whether there is one. */
static int query_one(Sql *sql, char *taken_query, SqlRows **rows, Error *error) {
    _cleanup_free_ char *query = taken_query;

    sql_rows_free(TAKE_PTR(*rows));
    int r = sql_query(sql, query, rows, error);
    return r < 0 ? r : sql_rows_next(*rows);
}

/* Servers differ in which of its two names they give the 3-byte UTF-8. */
static bool same_encoding(const char *have, const char *want) {
    const char *names[] = {strempty(have), want};

    ARRAY_FOREACH (name, names, want ? ELEMENTSOF(names) : 0)
        if (strncasecmp(*name, "utf8", strlen("utf8")) == 0)
            *name += strlen(strncasecmp(*name, "utf8mb3", strlen("utf8mb3")) == 0 ? "utf8mb3" : "utf8");
    return !want || strcasecmp(names[0], names[1]) == 0;
}

static int fulfil_database(Sql *sql, Json *wish, bool *usable, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;
    DatabaseSpec spec;

    int r = database_spec_parse(wish, &spec, error);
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

    bool exists = *usable = r > 0;
    if (json_get_bool(wish, "drop"))
        return exists ? sql_run(sql, error, "DROP DATABASE %s", name) ?: 1 : 0;
    if (exists && same_encoding(sql_rows_get(rows, "encoding"), spec.character_set) &&
        same_encoding(sql_rows_get(rows, "ordering"), spec.collation))
        return 0;

    r = sql_run(sql, error, "%s DATABASE %s%s%s%s%s", exists ? "ALTER" : "CREATE", name,
                spec.character_set ? " CHARACTER SET " : "", strempty(spec.character_set),
                spec.collation ? " COLLATE " : "", strempty(spec.collation));
    *usable = exists || r >= 0;
    return r < 0 ? r : 1;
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

/* Stored hashes have no format to rely on, so the only test of a password is to use it. That is not possible
 * for an account which is limited to other hosts. */
static bool can_log_in(const UserSpec *spec, const char *password) {
    const SqlLogin login = {.user = spec->name, .password = password, .timeout = LOGIN_TIMEOUT};
    _cleanup_free_ char *account = xasprintf("%s@%%", spec->name);
    _cleanup_(sql_freep) Sql *sql = NULL;
    _cleanup_rows_ SqlRows *rows = NULL;

    return streq(spec->host, "%") && sql_connect(&login, &sql, NULL) >= 0 &&
           query_one(sql, xstrdup("SELECT CURRENT_USER() AS account"), &rows, NULL) > 0 &&
           streq(sql_rows_get(rows, "account"), account);
}

static Json *note_of(SqlRows *account, const char *password) {
    return JSON_ARRAY(json_string(sql_rows_get(account, "hash")), json_string(password));
}

static bool has_password(SqlRows *account, const UserSpec *spec, const char *password, Json *notes) {
    _cleanup_json_ Json *note = note_of(account, password);

    return streq(sql_rows_get(account, "plugin"), spec->plugin) &&
           !streq(sql_rows_get(account, "password_expired"), "Y") &&
           (json_equal(note, json_get(notes, "password")) || can_log_in(spec, password));
}

/* *account is NULL if there is none, and is left describing the account as it then is. */
static int converge_password(Sql *sql, const UserSpec *spec, const char *password, SqlRows **account,
                             Json *notes, Error *error) {
    _cleanup_free_ char *name = account_quote(spec->name, spec->host), *secret = sql_string(password);
    bool right = *account && has_password(*account, spec, password, notes);

    if (!right) {
        int r = sql_run(sql, error, "%s USER %s IDENTIFIED WITH %s BY %s " PASSWORD_POLICY,
                        *account ? "ALTER" : "CREATE", name, spec->plugin, secret);
        if (r >= 0)
            r = read_account(sql, spec, account, error);
        if (r < 0)
            return r;
    }

    json_set(notes, "password", note_of(*account, password));
    return !right;
}

static int converge_rights(Sql *sql, const UserSpec *spec, SqlRows *account, Error *error) {
    _cleanup_free_ char *name = account_quote(spec->name, spec->host);
    _cleanup_json_ Json *want = NULL;
    bool limited = sql_rows_get_number(account, "max_user_connections") == spec->max_connections;

    int r = limited ? 0
                    : sql_run(sql, error, "ALTER USER %s WITH MAX_USER_CONNECTIONS %u", name,
                              spec->max_connections);
    if (r >= 0)
        r = privileges_from_grants(sql, spec->grants, &want, error);
    if (r >= 0)
        r = privileges_converge(sql, spec->name, spec->host, want, error);
    return r < 0 ? r : r > 0 || !limited;
}

/* Lifts the lock that an import has put on a definer's account. The note goes with the lock, so that a lock
 * that somebody sets later stays. */
static int unlock_placeholder(Sql *sql, const char *account, Error *error) {
    return sql_run(sql, error,
                   "ALTER USER %s ACCOUNT UNLOCK ATTRIBUTE '{\"" ATTRIBUTE_PLACEHOLDER_LOCK "\": null}'",
                   account);
}

static int fulfil_account(Sql *sql, Json *wish, const UserSpec *spec, Json *notes, bool *usable,
                          Error *error) {
    const char *password = json_get_string(wish, "password");
    _cleanup_free_ char *name = account_quote(spec->name, spec->host);
    _cleanup_rows_ SqlRows *account = NULL;
    bool root = !spec->grants;

    int r = read_account(sql, spec, &account, error);
    if (r < 0)
        return r;
    if (r == 0)
        sql_rows_free(TAKE_PTR(account));

    if (!root && json_get_bool(wish, "drop"))
        return account ? sql_run(sql, error, "DROP USER %s", name) ?: 1 : 0;
    if (root && !account)
        return error_set(error, -ENOENT, "the account has been dropped");
    if (isempty(password))
        return error_set(error, -EINVAL, "there is no password");

    /* Root may have been given another plugin for the sake of old clients. */
    UserSpec wanted = *spec;
    _cleanup_free_ char *plugin = root ? xstrdup(sql_rows_get(account, "plugin")) : NULL;
    wanted.plugin = plugin ?: spec->plugin;

    int changed = converge_password(sql, &wanted, password, &account, notes, error);
    *usable = changed >= 0;
    if (changed < 0 || root)
        return changed;

    /* The import's rights go before its lock does. A grant that fails keeps no account from working. */
    r = converge_rights(sql, spec, account, error);
    if (sql_rows_get_number(account, "locked_by_import")) {
        changed = unlock_placeholder(sql, name, r < 0 ? NULL : error) ?: 1;
        *usable = changed > 0;
    }
    return r < 0 || changed == 0 ? r : changed;
}

/* An import may have made a placeholder such as app@10.%, which MySQL picks in place of app@% for clients in
 * that range. Objects name it as their definer, so it cannot go. It is kept equal to app@% instead. */
static int fulfil_placeholders(Sql *sql, Json *wish, const UserSpec *spec, Json *notes, Error *error) {
    _cleanup_free_ char *user = sql_string(spec->name);
    _cleanup_free_ char *query =
        xasprintf("SELECT host FROM mysql.user WHERE user = %s AND host <> '%%' AND " IS_PLACEHOLDER, user);
    _cleanup_rows_ SqlRows *rows = NULL;
    bool changed = false, usable;

    int r = sql_query(sql, query, &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        UserSpec same = *spec; /* borrows */

        same.host = strempty(sql_rows_get(rows, "host"));
        if (!host_matches_addresses(same.host))
            continue;
        if (!json_get(notes, same.host))
            json_set(notes, same.host, json_new_object());

        r = fulfil_account(sql, wish, &same, json_get(notes, same.host), &usable, error);
        if (r < 0)
            return r;
        changed |= r > 0;
    }
    return changed;
}

/* A placeholder that a MySQLUser names by its own host is an ordinary account from then on. */
static int adopt_placeholder(Sql *sql, const UserSpec *spec, Error *error) {
    _cleanup_free_ char *name = account_quote(spec->name, spec->host);
    _cleanup_rows_ SqlRows *account = NULL;

    int r = read_account(sql, spec, &account, error);
    if (r <= 0 || !sql_rows_get_number(account, "placeholder"))
        return MIN(r, 0);
    return sql_run(sql, error, "ALTER USER %s ATTRIBUTE '{\"" ATTRIBUTE_PLACEHOLDER "\": null}'", name);
}

static int fulfil_user(Sql *sql, Json *wish, const UserSpec *spec, Json *notes, bool *usable, Error *error) {
    _cleanup_error_ Error first = {};

    /* A grant that fails for a placeholder fails for the account too, which still has to get its password. */
    int before = streq(spec->host, "%") ? fulfil_placeholders(sql, wish, spec, notes, &first)
                                        : adopt_placeholder(sql, spec, &first);
    int r = fulfil_account(sql, wish, spec, notes, usable, error);
    if (r < 0)
        return r;
    if (before < 0)
        return error_set(error, before, "%s", error_message(&first, before));
    return r > 0 || before > 0;
}

int desired_account_apply(Sql *sql, Json *wish, Json *notes, bool *usable, Error *error) {
    const char *kind = json_get_string(wish, "kind");
    _cleanup_user_spec_ UserSpec spec = {.name = ACCOUNT_ROOT, .host = "%"};

    *usable = false;
    if (streq(kind, KIND_DATABASE))
        return fulfil_database(sql, wish, usable, error);
    if (streq(kind, DESIRED_ACCOUNT_KIND_ROOT))
        return fulfil_account(sql, wish, &spec, notes, usable, error);
    if (!streq(kind, KIND_USER))
        return error_set(error, -EOPNOTSUPP, "this member's agent does not know the kind %s", strempty(kind));

    int r = user_spec_parse(wish, &spec, error);
    return r < 0 ? r : fulfil_user(sql, wish, &spec, notes, usable, error);
}
