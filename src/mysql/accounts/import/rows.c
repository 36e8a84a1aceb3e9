/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/accounts/import/rows.h"

#include <ctype.h>
#include <inttypes.h>

#include "lib/base/alloc.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

/* A row is a JSON object, with the names of the columns in lower case as its keys. Its values are strings,
 * which may hold any bytes, and NULL is absent. */

static char *lower_case(char *text) {
    for (char *p = text; *p; p++)
        *p = (char) tolower((unsigned char) *p);
    return text;
}

static const char *row_text(Json *row, const char *column) {
    return strempty(json_get_string(row, column));
}

static bool row_flag(Json *row, const char *column) {
    return strcasecmp(row_text(row, column), "Y") == 0;
}

/* Returns -1 for NULL, and for anything but a number. MariaDB's JSON has real numbers. */
static int64_t row_number(Json *row, const char *column) {
    uint64_t number;

    if (text_to_u64(json_get_string(row, column), &number) < 0 || number > INT64_MAX)
        return json_as_int(json_get(row, column), -1);
    return (int64_t) number;
}

static void copy_bytes(Json *string, Buffer *out) {
    out->size = 0;
    if (json_as_string(string))
        buffer_append(out, json_as_string(string), (size_t) json_object_get_string_len(string));
}

static DumpAccount *row_account(Json *row, DumpAccounts *accounts) {
    return dump_accounts_get(accounts, row_text(row, "user"), row_text(row, "host"));
}

static void add_privilege(DumpGrant *grant, const char *privilege, const char *column) {
    _cleanup_free_ char *key = privilege_key(privilege, column);

    json_set(grant->privileges, key, json_boolean(false));
}

static void add_flagged_privileges(Json *row, DumpGrant *grant) {
    for (const StaticPrivilege *privilege = static_privileges; privilege->name; privilege++) {
        _cleanup_free_ char *column = lower_case(xstrdup(privilege->column));

        if (row_flag(row, column))
            add_privilege(grant, privilege->name, NULL);
    }
}

static void add_listed_privileges(const char *list, const char *column, DumpGrant *grant) {
    _cleanup_strv_ char **privileges = strv_split(list, ",");

    STRV_FOREACH (privilege, privileges)
        add_privilege(grant, *privilege, column);
}

static void add_default_role(DumpAccounts *accounts, DumpAccount *account, const char *user,
                             const char *host) {
    _cleanup_free_ char *key = dump_account_key(dump_accounts_get(accounts, user, host));

    json_set(account->default_roles, key, json_boolean(true));
}

static void add_role(DumpAccount *account, const DumpAccount *role, bool with_admin_option) {
    _cleanup_free_ char *key = dump_account_key(role);

    json_set(account->roles, key, json_boolean(with_admin_option));
}

/* The next three serve mysql.user and the JSON in MariaDB's mysql.global_priv, which share these names. */

static void read_tls(Json *row, const char *type, DumpAccount *account) {
    static const struct {
        const char *column, *word;
    } names[] = {{"x509_subject", "SUBJECT"}, {"x509_issuer", "ISSUER"}, {"ssl_cipher", "CIPHER"}};

    if (isempty(type))
        return;

    account->tls = streq(type, "ANY") ? "SSL" : "X509";
    ARRAY_FOREACH (name, names, ELEMENTSOF(names))
        if (streq(type, "SPECIFIED") && *row_text(row, name->column))
            json_set(account->tls_names, name->word, json_string(row_text(row, name->column)));
}

static void read_limits(Json *row, DumpAccount *account) {
    static const struct {
        const char *column, *word;
    } limits[] = {
        {"max_questions", "MAX_QUERIES_PER_HOUR"},
        {"max_updates", "MAX_UPDATES_PER_HOUR"},
        {"max_connections", "MAX_CONNECTIONS_PER_HOUR"},
        {"max_user_connections", "MAX_USER_CONNECTIONS"},
    };
    Json *statement_time = json_get(row, "max_statement_time");

    ARRAY_FOREACH (limit, limits, ELEMENTSOF(limits))
        if (row_number(row, limit->column) > 0)
            json_set(account->limits, limit->word, json_int(row_number(row, limit->column)));

    /* MariaDB keeps an account from logging in with a limit of -1. */
    account->locked |= json_object_get_int(json_get(row, "max_user_connections")) < 0;
    if (json_object_get_double(statement_time) > 0)
        json_set(account->left_out, "MAX_STATEMENT_TIME", json_boolean(true));
}

/* Setting a password starts its lifetime anew, so one that has outlived it is marked as expired. `changed_at`
 * is in seconds, and negative if it is not known. */
static void read_lifetime(Json *row, int64_t changed_at, DumpAccount *account) {
    int64_t days = row_number(row, "password_lifetime"), now = (int64_t) (clock_realtime() / USEC_PER_SEC);

    if (days < 0)
        return;

    json_set(account->policies, "PASSWORD EXPIRE",
             days == 0 ? json_string("NEVER") : json_stringf("INTERVAL %" PRId64 " DAY", days));
    if (days > 0 && changed_at >= 0 && (now - changed_at) / (int64_t) (USEC_PER_DAY / USEC_PER_SEC) >= days)
        account->expired = true;
}

/* Dumps have their times in UTC. */
static int64_t row_time(Json *row, const char *column) {
    _cleanup_free_ char *text = xasprintf("%sZ", row_text(row, column));
    char *space = strchr(text, ' ');
    usec_t time;

    if (space)
        *space = 'T';
    return timestamp_parse(text, &time) < 0 ? -1 : (int64_t) (time / USEC_PER_SEC);
}

static void set_policy(DumpAccount *account, const char *words, int64_t number, const char *unit) {
    if (number >= 0)
        json_set(account->policies, words, json_stringf("%" PRId64 "%s", number, unit));
}

/* Returns NULL if the column holds anything but a JSON object. */
static Json *row_json(Json *row, const char *column) {
    _cleanup_json_ Json *json = NULL;
    const char *text = row_text(row, column);

    if (json_parse(text, strlen(text), &json, NULL) < 0 || !json_object_is_type(json, json_type_object))
        return NULL;
    return TAKE_PTR(json);
}

static void read_attributes(Json *row, DumpAccounts *accounts, DumpAccount *account) {
    _cleanup_json_ Json *attributes = row_json(row, "user_attributes");

    /* The attributes may hold a partial revoke. */
    account->unclear |= !attributes && *row_text(row, "user_attributes");

    JSON_ARRAY_FOREACH (restriction, json_get(attributes, "Restrictions")) {
        accounts->partial_revokes = true;
        JSON_ARRAY_FOREACH (privilege, json_get(restriction, "Privileges")) {
            _cleanup_free_ char *key = privilege_key(strempty(json_as_string(privilege)), NULL);

            dump_account_restrict(account, key, row_text(restriction, "Database"));
        }
    }

    JSON_OBJECT_FOREACH (field, json_get(attributes, "metadata"))
        json_set(account->metadata, field.key, json_ref(field.value));
    copy_bytes(json_get(attributes, "additional_password"), &account->second_hash);
    account->has_more_factors = json_length(json_get(attributes, "multi_factor_authentication")) > 0;

    Json *locking = json_get(attributes, "Password_locking");
    set_policy(account, "FAILED_LOGIN_ATTEMPTS", row_number(locking, "failed_login_attempts"), "");
    set_policy(account, "PASSWORD_LOCK_TIME", row_number(locking, "password_lock_time_days"), "");
    if (json_get_int(locking, "password_lock_time_days") < 0)
        json_set(account->policies, "PASSWORD_LOCK_TIME", json_string("UNBOUNDED"));
}

static void read_user(Json *row, DumpAccounts *accounts) {
    DumpAccount *account = row_account(row, accounts);
    const char *plugin = row_text(row, "plugin");

    account->defined = true;
    account->is_role = row_flag(row, "is_role");
    account->locked = row_flag(row, "account_locked");
    account->expired = row_flag(row, "password_expired");

    /* Before MySQL 5.7 and MariaDB 10.4, a native hash is in a column of its own. */
    text_replace(&account->plugin, *plugin ? plugin : PLUGIN_NATIVE);
    bool has_old_column = streq(account->plugin, PLUGIN_NATIVE) && *row_text(row, "password");
    copy_bytes(json_get(row, has_old_column ? "password" : "authentication_string"), &account->hash);

    add_flagged_privileges(row, dump_account_grant(account, GRANT_GLOBAL, NULL, NULL));
    read_tls(row, row_text(row, "ssl_type"), account);
    read_limits(row, account);
    read_lifetime(row, row_time(row, "password_last_changed"), account);
    read_attributes(row, accounts, account);

    set_policy(account, "PASSWORD HISTORY", row_number(row, "password_reuse_history"), "");
    set_policy(account, "PASSWORD REUSE INTERVAL", row_number(row, "password_reuse_time"), " DAY");
    if (json_get(row, "password_require_current"))
        json_set(account->policies, "PASSWORD REQUIRE CURRENT",
                 json_string(row_flag(row, "password_require_current") ? "" : "OPTIONAL"));
    if (*row_text(row, "default_role"))
        add_default_role(accounts, account, row_text(row, "default_role"), "");
}

static void read_global_priv(Json *row, DumpAccounts *accounts) {
    static const char *const tls_types[] = {"", "ANY", "X509", "SPECIFIED"};
    _cleanup_json_ Json *json = row_json(row, "priv");
    DumpAccount *account = row_account(row, accounts);

    account->defined = true;
    account->unclear |= !json;
    account->is_role = json_get_bool(json, "is_role");
    account->locked = json_get_bool(json, "account_locked");
    account->expired = row_number(json, "password_last_changed") == 0;
    text_replace(&account->plugin, json_get_string(json, "plugin") ?: PLUGIN_NATIVE);
    copy_bytes(json_get(json, "authentication_string"), &account->hash);

    /* An account may have several ways to log in, of which any one will do. */
    JSON_ARRAY_FOREACH (other, json_get(json, "auth_or"))
        if (!streq(account->plugin, PLUGIN_NATIVE) &&
            streq(json_get_string(other, "plugin"), PLUGIN_NATIVE)) {
            text_replace(&account->plugin, PLUGIN_NATIVE);
            copy_bytes(json_get(other, "authentication_string"), &account->hash);
        }

    DumpGrant *grant = dump_account_grant(account, GRANT_GLOBAL, NULL, NULL);
    uint64_t access = json_object_get_uint64(json_get(json, "access"));
    for (unsigned bit = 0; bit < MARIADB_PRIVILEGE_BITS; bit++)
        if (access >> bit & 1)
            add_privilege(grant, static_privileges[bit].name, NULL);
    if (access >> MARIADB_PRIVILEGE_BITS)
        json_set(account->left_out, "the global privileges that only MariaDB has", json_boolean(true));

    read_tls(json, tls_types[MIN((uint64_t) json_get_int(json, "ssl_type"), ELEMENTSOF(tls_types) - 1)],
             account);
    read_limits(json, account);
    read_lifetime(json, row_number(json, "password_last_changed"), account);
    if (*row_text(json, "default_role"))
        add_default_role(accounts, account, row_text(json, "default_role"), "");
}

static void read_db(Json *row, DumpAccounts *accounts) {
    add_flagged_privileges(
        row, dump_account_grant(row_account(row, accounts), GRANT_DATABASE, row_text(row, "db"), NULL));
}

static DumpGrant *row_table_grant(Json *row, DumpAccounts *accounts) {
    return dump_account_grant(row_account(row, accounts), GRANT_TABLE, row_text(row, "db"),
                              row_text(row, "table_name"));
}

static void read_tables_priv(Json *row, DumpAccounts *accounts) {
    add_listed_privileges(row_text(row, "table_priv"), NULL, row_table_grant(row, accounts));
}

static void read_columns_priv(Json *row, DumpAccounts *accounts) {
    add_listed_privileges(row_text(row, "column_priv"), row_text(row, "column_name"),
                          row_table_grant(row, accounts));
}

static void read_procs_priv(Json *row, DumpAccounts *accounts) {
    DumpAccount *account = row_account(row, accounts);
    const char *type = row_text(row, "routine_type");

    if (!streq(type, "PROCEDURE") && !streq(type, "FUNCTION")) {
        json_set(account->left_out, "privileges on packages and libraries", json_boolean(true));
        return;
    }

    GrantLevel level = streq(type, "PROCEDURE") ? GRANT_PROCEDURE : GRANT_FUNCTION;
    add_listed_privileges(
        row_text(row, "proc_priv"), NULL,
        dump_account_grant(account, level, row_text(row, "db"), row_text(row, "routine_name")));
}

static void read_global_grants(Json *row, DumpAccounts *accounts) {
    DumpGrant *grant = dump_account_grant(row_account(row, accounts), GRANT_GLOBAL, NULL, NULL);
    _cleanup_free_ char *key = privilege_key(row_text(row, "priv"), NULL);

    json_set(grant->privileges, key, json_boolean(row_flag(row, "with_grant_option")));
}

static void read_proxies_priv(Json *row, DumpAccounts *accounts) {
    json_set(row_account(row, accounts)->left_out, "PROXY", json_boolean(true));
}

static void read_role_edges(Json *row, DumpAccounts *accounts) {
    DumpAccount *role = dump_accounts_get(accounts, row_text(row, "from_user"), row_text(row, "from_host"));

    add_role(dump_accounts_get(accounts, row_text(row, "to_user"), row_text(row, "to_host")), role,
             row_flag(row, "with_admin_option"));
}

static void read_roles_mapping(Json *row, DumpAccounts *accounts) {
    DumpAccount *role = dump_accounts_get(accounts, row_text(row, "role"), "");

    add_role(row_account(row, accounts), role, row_flag(row, "admin_option"));
}

static void read_default_roles(Json *row, DumpAccounts *accounts) {
    add_default_role(accounts, row_account(row, accounts), row_text(row, "default_role_user"),
                     row_text(row, "default_role_host"));
}

typedef struct GrantTable {
    const char *name;
    void (*read)(Json *row, DumpAccounts *accounts);
} GrantTable;

static const GrantTable tables[] = {
    {"user", read_user},
    {"global_priv", read_global_priv},
    {"db", read_db},
    {"tables_priv", read_tables_priv},
    {"columns_priv", read_columns_priv},
    {"procs_priv", read_procs_priv},
    {"global_grants", read_global_grants},
    {"proxies_priv", read_proxies_priv},
    {"role_edges", read_role_edges},
    {"roles_mapping", read_roles_mapping},
    {"default_roles", read_default_roles},
};

static const GrantTable *find_table(const char *name) {
    ARRAY_FOREACH (table, tables, ELEMENTSOF(tables))
        if (streq(table->name, name))
            return table;
    return NULL;
}

bool account_rows_has_table(const char *table) {
    return find_table(table);
}

void account_rows_done(AccountRows *rows) {
    json_unref(rows->columns);
    *rows = (AccountRows){};
}

/* Returns the index of the comma or the closing parenthesis that ends an item of a list. */
static size_t find_item_end(const Tokens *tokens, size_t index) {
    while (index < tokens->count && !token_is_any(tokens, index, STRV(",", ")")))
        index = tokens_skip(tokens, index);
    return index;
}

/* Reads the names from a list in parentheses, of columns or of their definitions. */
static Json *read_column_names(const Tokens *tokens, size_t index) {
    Json *names = json_new_array();

    do {
        index++;
        if (index >= tokens->count ||
            token_is_any(tokens, index, STRV("PRIMARY", "UNIQUE", "KEY", "INDEX", "CONSTRAINT", "CHECK")))
            break;

        _cleanup_free_ char *name = lower_case(token_text(tokens, index));
        json_append(names, json_string(name));
        index = find_item_end(tokens, index);
    } while (token_is(tokens, index, ","));
    return names;
}

void account_rows_define(AccountRows *rows, const char *table, const Tokens *tokens, size_t index) {
    if (!token_is(tokens, index, "("))
        return;

    rows->columns = rows->columns ?: json_new_object();
    json_set(rows->columns, table, read_column_names(tokens, index));
}

/* Reads the value in the tokens from `first` up to `end`. *ret is NULL for NULL. */
static int read_value(const Tokens *tokens, size_t first, size_t end, Json **ret) {
    _cleanup_buffer_ Buffer value = {};
    size_t i = first;

    if (token_is(tokens, i, "NULL") && end == i + 1) {
        *ret = NULL;
        return 0;
    }

    /* mydumper writes JSON as CONVERT("..." USING UTF8MB4). */
    if (token_is(tokens, i, "CONVERT") && end >= i + 6 && token_is(tokens, end - 3, "USING")) {
        i += 2;
        end -= 3;
    }

    if (!tokens_read_bytes(tokens, &i, &value))
        for (; i < end && strchr("0123456789.-", *tokens->items[i].start); i++) /* a number */
            token_append_text(tokens, i, &value);
    if (i != end || first == end)
        return -EBADMSG;

    *ret = alloc_check(json_object_new_string_len(strempty(value.data), (int) value.size));
    return 0;
}

/* Reads the row whose opening parenthesis is at *index, and moves that behind the row. */
static int read_row(const Tokens *tokens, size_t *index, Json *columns, Json **ret) {
    _cleanup_json_ Json *row = json_new_object();
    size_t i = *index;

    JSON_ARRAY_FOREACH (column, columns) {
        Json *value;

        if (!token_is(tokens, i, i == *index ? "(" : ","))
            return -EBADMSG;

        size_t first = i + 1;
        i = find_item_end(tokens, first);

        int r = read_value(tokens, first, i, &value);
        if (r < 0)
            return r;
        json_set(row, json_as_string(column), value);
    }
    if (i == *index || !token_is(tokens, i, ")"))
        return -EBADMSG;

    *index = i + 1;
    *ret = TAKE_PTR(row);
    return 0;
}

static int read_rows(const GrantTable *table, Json *columns, const Tokens *tokens, size_t index,
                     DumpAccounts *accounts) {
    if (!token_is_any(tokens, index, STRV("VALUES", "VALUE")))
        return -EBADMSG;

    do {
        _cleanup_json_ Json *row = NULL;

        index++;
        int r = read_row(tokens, &index, columns, &row);
        if (r < 0)
            return r;
        table->read(row, accounts);
    } while (token_is(tokens, index, ","));

    return index == tokens->count ? 0 : -EBADMSG;
}

void account_rows_read(const AccountRows *rows, const char *table, const Tokens *tokens, size_t index,
                       DumpAccounts *accounts) {
    bool has_list = token_is(tokens, index, "(");
    _cleanup_json_ Json *columns =
        has_list ? read_column_names(tokens, index) : json_ref(json_get(rows->columns, table));

    if (!columns) {
        dump_accounts_note_unread(
            accounts,
            xasprintf("the rows of mysql.%s were left out, since the dump does not name their columns. "
                      "Dump again with --complete-insert",
                      table));
        return;
    }

    if (read_rows(find_table(table), columns, tokens, has_list ? tokens_skip(tokens, index) : index,
                  accounts) < 0)
        dump_accounts_note_unread(
            accounts, xasprintf("some rows of mysql.%s were not understood, and were left out", table));
}

void account_rows_read_result(const char *table, SqlRows *result, DumpAccounts *accounts) {
    while (sql_rows_next(result)) {
        _cleanup_json_ Json *row = json_new_object();
        const char *column;

        for (unsigned i = 0; (column = sql_rows_column(result, i)); i++) {
            _cleanup_free_ char *key = lower_case(xstrdup(column));

            json_set(row, key, json_string(sql_rows_get(result, column)));
        }
        find_table(table)->read(row, accounts);
    }
}
