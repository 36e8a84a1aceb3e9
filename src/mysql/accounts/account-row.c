/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/accounts/account-row.h"

#include "lib/base/alloc.h"
#include "lib/base/json.h"
#include "lib/base/text.h"
#include "mysql/accounts/placeholder.h"

void account_row_done(AccountRow *row) {
    free(row->plugin);
    free(row->hash);
    free(row->old_hash);
    free(row->owner);
    *row = (AccountRow){};
}

int account_row_read(Sql *sql, const char *user, const char *host, AccountRow *row, Error *error) {
    _cleanup_free_ char *user_text = sql_string(user), *host_text = sql_string(host);
    _cleanup_free_ char *query = xasprintf(
        "SELECT plugin, authentication_string, user_attributes, max_user_connections, ssl_type, "
        "password_expired, account_locked, "
        "max_user_connections OR max_connections OR @@global.max_user_connections AS has_limit, "
        "password_lifetime = 0 AND password_reuse_history = 0 AND password_reuse_time = 0 AS has_policy "
        "FROM mysql.user WHERE user = %s AND host = LOWER(%s)",
        user_text, host_text);
    _cleanup_rows_ SqlRows *rows = NULL;
    _cleanup_json_ Json *attributes = NULL;

    int r = sql_query(sql, query, &rows, error);
    if (r < 0)
        return r;

    account_row_done(row);
    if (!sql_rows_next(rows))
        return 0;

    const char *text = strempty(sql_rows_get(rows, "user_attributes"));
    (void) json_parse(text, strlen(text), &attributes, NULL);

    *row = (AccountRow){
        .exists = true,
        .plugin = xstrdup(sql_rows_get(rows, "plugin")),
        .hash = xstrdup(sql_rows_get(rows, "authentication_string")),
        .old_hash = xstrdup(json_get_string(attributes, "additional_password")),
        .owner = xstrdup(json_get_string(attributes, "metadata", ATTRIBUTE_OWNER)),
        .max_connections = sql_rows_get_number(rows, "max_user_connections"),
        .limits_connections = sql_rows_get_number(rows, "has_limit"),
        .requires_tls = !isempty(sql_rows_get(rows, "ssl_type")),
        .expired = streq(sql_rows_get(rows, "password_expired"), "Y"),
        .locked = streq(sql_rows_get(rows, "account_locked"), "Y"),
        .has_our_lock = json_get(attributes, "metadata", ATTRIBUTE_PLACEHOLDER_LOCK),
        .placeholder = json_get(attributes, "metadata", ATTRIBUTE_PLACEHOLDER),
        .has_our_policy = sql_rows_get_number(rows, "has_policy"),
    };
    return 0;
}

/* The accounts of 0.1.0, which live on in its backups, have no mark. They are known by their password
 * policy, whose three settings are unset in an account that was made by hand. */
bool account_row_belongs_to(const AccountRow *row, const char *resource) {
    return row->owner ? streq(row->owner, resource) : row->has_our_policy;
}
