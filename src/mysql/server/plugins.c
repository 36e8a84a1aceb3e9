/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/server/plugins.h"

#include "api/mysql/settings.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

static const char *const refused_types[] = {"STORAGE ENGINE", "REPLICATION", "GROUP REPLICATION",
                                            "CLONE",          "KEYRING",     NULL};

void plugins_append_options(Buffer *buffer, Json *settings) {
    _cleanup_strv_ char **names = settings_plugins(settings);

    STRV_FOREACH (name, names)
        buffer_printf(buffer, "plugin_load_add = %s.so\n", *name);
}

static int check_library(Sql *sql, const char *name, Error *error) {
    _cleanup_free_ char *library = xasprintf("%s.so", name), *quoted = sql_string(library);
    _cleanup_free_ char *query = xasprintf("SELECT plugin_type AS type FROM information_schema.plugins "
                                           "WHERE plugin_library = %s AND plugin_status = 'ACTIVE'",
                                           quoted);
    _cleanup_rows_ SqlRows *rows = NULL;
    bool active = false;

    int r = sql_query(sql, query, &rows, error);
    if (r < 0)
        return r;

    for (; sql_rows_next(rows); active = true) {
        const char *type = strempty(sql_rows_get(rows, "type"));

        if (strv_contains(refused_types, type))
            return error_set(error, -EINVAL, "plugin %s is of the type %s, which cannot be used", name, type);
    }
    if (!active)
        return error_set(error, -EINVAL, "plugin %s has not become active. The member's log says why", name);
    return 0;
}

int plugins_check_loaded(Sql *sql, Json *settings, Error *error) {
    _cleanup_strv_ char **names = settings_plugins(settings);

    STRV_FOREACH (name, names) {
        int r = check_library(sql, *name, error);
        if (r < 0)
            return r;
    }
    return 0;
}

/* mysqld accepts no connection until it has run the whole file. */
char *plugins_exempt_from_password_policy(Json *settings, char *sql) {
    _cleanup_strv_ char **names = settings_plugins(settings);

    if (!strv_contains((const char *const *) names, "validate_password"))
        return sql;

    _cleanup_free_ char *inner = sql;
    return xasprintf("SET @policy = @@GLOBAL.validate_password_policy;\n"
                     "SET GLOBAL validate_password_policy = 'LOW';\n"
                     "%s"
                     "SET GLOBAL validate_password_policy = @policy;\n",
                     inner);
}
