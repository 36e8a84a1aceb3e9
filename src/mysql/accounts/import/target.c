/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/accounts/import/target.h"

#include "api/mysql/grant.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

static char **read_strings(Json *array) {
    char **strings = NULL;

    JSON_ARRAY_FOREACH (item, array)
        strv_append(&strings, strempty(json_as_string(item)));
    return strings;
}

Target target_from_json(Json *json) {
    Json *accounts = json_new_object();

    JSON_ARRAY_FOREACH (account, json_get(json, "accounts")) {
        const char *user = strempty(json_get_string(account, "user"));

        if (!json_get(accounts, user))
            json_set(accounts, user, json_new_object());
        json_set(json_get(accounts, user), strempty(json_get_string(account, "host")), json_ref(account));
    }

    return (Target){
        .partial_revokes = json_get_bool(json, "partialRevokes"),
        .privileges = read_strings(json_get(json, "privileges")),
        .plugins = read_strings(json_get(json, "plugins")),
        .accounts = accounts,
    };
}

int target_read(Sql *sql, Target *ret, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;
    _cleanup_json_ Json *json = NULL;

    int r = sql_query(sql, TARGET_QUERY " AS target", &rows, error);
    if (r < 0)
        return r;

    sql_rows_next(rows);
    const char *text = strempty(sql_rows_get(rows, "target"));
    r = json_parse(text, strlen(text), &json, error);
    if (r < 0)
        return r;

    *ret = target_from_json(json);
    return 0;
}

void target_done(Target *target) {
    strv_free(target->privileges);
    strv_free(target->plugins);
    json_unref(target->accounts);
    *target = (Target){};
}

char *target_grant_name(const Target *target, const char *database) {
    return target->partial_revokes ? xstrdup(database) : database_pattern(database);
}
