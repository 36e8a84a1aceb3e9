/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/accounts/login.h"

#include <errmsg.h>
#include <mysqld_error.h>

#include "api/mysql/account.h"
#include "api/mysql/password-hash.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "mysql/accounts/account-row.h"
#include "mysql/accounts/placeholder.h"

#define LOGIN_TIMEOUT (5 * USEC_PER_SEC)
#define SOCKET_HOST "localhost"

/* How well an account's host fits a client. MySQL prefers an address to a network, a network to a pattern,
 * and a pattern with a longer fixed beginning to one with a shorter. */
static size_t host_rank(const char *host) {
    size_t fixed = strcspn(host, "%_");

    if (host[fixed] || !*host)
        return fixed;
    return strchr(host, '/') ? SIZE_MAX - 1 : SIZE_MAX;
}

/* Whether MySQL is sure to pick this account for the client, and not another with the user's name or an
 * anonymous one. For those the password would be wrong. */
static bool is_picked(Json *accounts, const char *host, const char *client) {
    if (!account_host_matches(host, client))
        return false;

    JSON_ARRAY_FOREACH (other, accounts) {
        const char *other_host = json_get_string(other, "host");

        if (strcasecmp(other_host, host) == 0 || !account_host_matches(other_host, client))
            continue;
        if (host_rank(other_host) >= host_rank(host))
            return false;
    }
    return true;
}

/* The accounts that MySQL chooses among when this user logs in. */
static int read_accounts(Sql *sql, const char *user, Json **ret, Error *error) {
    _cleanup_free_ char *text = sql_string(user);
    _cleanup_free_ char *query = xasprintf("SELECT user, host FROM mysql.user WHERE user IN (%s, '')", text);
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, query, &rows, error);
    if (r < 0)
        return r;

    *ret = json_new_array();
    while (sql_rows_next(rows))
        json_append(*ret, JSON_OBJECT({"host", json_string(strempty(sql_rows_get(rows, "host")))},
                                      {"anonymous", json_boolean(isempty(sql_rows_get(rows, "user")))}));
    return 0;
}

/* Returns whether mysqld has got as far as checking the password. NULL for the address is the socket. */
static bool try_login(const char *user, const char *password, const char *address, Json *memo) {
    const SqlLogin login = {.address = address, .user = user, .password = password, .timeout = LOGIN_TIMEOUT};
    unsigned number = sql_try_login(&login);

    /* The password fits the hash, so the account must have some further demand. Another attempt would only
     * count against it. */
    if (number == ER_ACCESS_DENIED_ERROR)
        json_set(memo, "denied", json_boolean(true));
    return number != ER_CON_COUNT_ERROR && (number < CR_MIN_ERROR || number > CR_MAX_ERROR);
}

/* A session on the socket is cheap, but counts towards the limits on connections. The administrative port has
 * room when the server is full, and turns the account away before it counts. Returns false if it is worth
 * trying again. */
static bool cache_password(const char *user, const char *host, const AccountRow *row, const char *password,
                           Json *accounts, const char *address, Json *memo) {
    bool by_socket = is_picked(accounts, host, SOCKET_HOST), by_port = is_picked(accounts, host, address);

    if (!streq(row->plugin, PLUGIN_CACHING_SHA2) || row->requires_tls || json_get(memo, "denied"))
        return true;
    if (by_socket && !(by_port && row->limits_connections) && try_login(user, password, NULL, memo))
        return true;
    return by_port ? try_login(user, password, address, memo) : !by_socket;
}

static Json *section(Json *memo, const char *key) {
    if (!json_get(memo, key))
        json_set(memo, key, json_new_object());
    return json_get(memo, key);
}

/* A password that has been ended, perhaps because it has leaked, works on a replica until that applies the
 * change. Root's second password is left to the administrator. */
static bool has_ended_password(const char *user, const AccountRow *row, const char *old, Json *matches) {
    return row->old_hash && !streq(user, ACCOUNT_ROOT) && !password_hash_matches(row->old_hash, old, matches);
}

static bool fill_for_account(Json *login, const char *host, const AccountRow *row, Json *accounts,
                             const char *address, Json *memo) {
    const char *user = json_get_string(login, "user"), *hash = json_get_string(login, "hash");
    const char *password = json_get_string(login, "password"), *old = json_get_string(login, "oldPassword");
    Json *matches = section(memo, "matches");
    bool done = true;

    if (!row->exists || (row->locked && row->has_our_lock))
        return false;
    if (hash)
        return streq(row->hash, hash) && !row->old_hash;

    if (!streq(json_get_string(memo, "hash"), row->hash))
        json_set(memo, "denied", NULL);
    json_set(memo, "hash", json_string(row->hash));

    /* The old password goes first, since it is the one that clients have at the moment of a change. */
    if (password_hash_matches(row->old_hash, old, matches) || password_hash_matches(row->hash, old, matches))
        done = cache_password(user, host, row, old, accounts, address, memo);

    if (!password_hash_matches(row->hash, password, matches))
        return false;
    return cache_password(user, host, row, password, accounts, address, memo) && done &&
           !has_ended_password(user, row, old, matches);
}

int login_fill_cache(Sql *sql, Json *login, const char *address, Json *memo, Error *error) {
    const char *user = json_get_string(login, "user"), *host = json_get_string(login, "host");
    _cleanup_json_ Json *accounts = NULL;
    bool done = false;

    if (!user || !host)
        return 0;

    int r = read_accounts(sql, user, &accounts, error);
    if (r < 0)
        return r;

    /* The placeholders of an account for "%" have its password (desired.c), and some of its clients. */
    JSON_ARRAY_FOREACH (account, accounts) {
        const char *account_host = json_get_string(account, "host");
        bool declared = strcasecmp(account_host, host) == 0;
        _cleanup_account_row_ AccountRow row = {};

        if (json_get_bool(account, "anonymous") || (!declared && !streq(host, "%")))
            continue;

        r = account_row_read(sql, user, account_host, &row, error);
        if (r < 0)
            return r;
        if (!declared && (!row.placeholder || !host_matches_addresses(account_host)))
            continue;

        bool filled =
            fill_for_account(login, account_host, &row, accounts, address, section(memo, account_host));
        if (declared)
            done = filled;
    }
    return done;
}

int login_count_evictions(Sql *sql, uint64_t *ret, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;
    uint64_t sum = 0;

    /* These count a replica's applier too. performance_schema.global_status lacks them. */
    int r = sql_query(sql,
                      "SHOW GLOBAL STATUS WHERE variable_name IN ('Com_flush', 'Com_create_user', "
                      "'Com_alter_user', 'Com_rename_user', 'Com_drop_user', 'Com_set_password')",
                      &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows))
        sum += sql_rows_get_number(rows, "Value");
    *ret = sum;
    return 0;
}
