/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/grant.h"

#include "api/field.h"
#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"

/* What a privilege is granted on, from the narrowest to the widest. */
typedef enum Level {
    LEVEL_TABLE,
    LEVEL_DATABASE,
    LEVEL_GLOBAL,
} Level;

static const char *const level_names[] = {
    [LEVEL_DATABASE] = "a whole database",
    [LEVEL_GLOBAL] = "the database \"" GRANT_ANY "\"",
};

static const struct {
    const char *name;
    Level narrowest;
    bool by_name; /* ALL does not include it */
} privileges[] = {
    {"SELECT", LEVEL_TABLE},
    {"INSERT", LEVEL_TABLE},
    {"UPDATE", LEVEL_TABLE},
    {"DELETE", LEVEL_TABLE},
    {"CREATE", LEVEL_TABLE},
    {"DROP", LEVEL_TABLE},
    {"ALTER", LEVEL_TABLE},
    {"INDEX", LEVEL_TABLE},
    {"REFERENCES", LEVEL_TABLE},
    {"CREATE VIEW", LEVEL_TABLE},
    {"SHOW VIEW", LEVEL_TABLE},
    {"TRIGGER", LEVEL_TABLE},
    {"GRANT OPTION", LEVEL_TABLE, .by_name = true},
    {"CREATE TEMPORARY TABLES", LEVEL_DATABASE},
    {"LOCK TABLES", LEVEL_DATABASE},
    {"CREATE ROUTINE", LEVEL_DATABASE},
    {"ALTER ROUTINE", LEVEL_DATABASE},
    {"EXECUTE", LEVEL_DATABASE},
    {"EVENT", LEVEL_DATABASE},
    {"CREATE TABLESPACE", LEVEL_GLOBAL},
    {"SHOW DATABASES", LEVEL_GLOBAL},
    {"PROCESS", LEVEL_GLOBAL},
    {"REPLICATION CLIENT", LEVEL_GLOBAL},
    {"CREATE USER", LEVEL_GLOBAL},
    {"CREATE ROLE", LEVEL_GLOBAL},
    {"DROP ROLE", LEVEL_GLOBAL},
    {"ROLE_ADMIN", LEVEL_GLOBAL},
    {"APPLICATION_PASSWORD_ADMIN", LEVEL_GLOBAL},
    {"SHOW_ROUTINE", LEVEL_GLOBAL},
    {"XA_RECOVER_ADMIN", LEVEL_GLOBAL},
    {"RELOAD", LEVEL_GLOBAL, .by_name = true},
    {"REPLICATION SLAVE", LEVEL_GLOBAL, .by_name = true},
    {"BACKUP_ADMIN", LEVEL_GLOBAL, .by_name = true},
};

int sql_name_check(const char *path, const char *name, size_t length_max, Error *error) {
    _cleanup_free_ char *printable = text_printable(name);
    size_t length = 0;

    for (const unsigned char *p = (const unsigned char *) strempty(name); *p; p++) {
        if (*p >= 0xf0)
            return error_set(error, -EINVAL, "%s: MySQL takes no character beyond U+FFFF in a name", path);
        length += (*p & 0xc0) != 0x80;
    }

    if (length == 0 || length > length_max)
        return error_set(error, -EINVAL, "%s: must have 1 to %zu characters", path, length_max);
    if (!streq(printable, name))
        return error_set(error, -EINVAL, "%s: must have no control character, such as a newline", path);
    if (name[0] == ' ' || text_has_suffix(name, " "))
        return error_set(error, -EINVAL, "%s: must not start or end with a space", path);
    return 0;
}

bool database_is_system(const char *name) {
    STRV_FOREACH (system, STRV("mysql", "sys", "information_schema", "performance_schema"))
        if (name && strcasecmp(name, *system) == 0)
            return true;
    return false;
}

char *database_pattern(const char *name) {
    Buffer pattern = {};

    for (; *name; name++)
        buffer_printf(&pattern, "%s%c", strchr("\\_%", *name) ? "\\" : "", *name);
    return buffer_steal(&pattern);
}

/* Sets *name to NULL for GRANT_ANY. */
static int parse_name_or_any(Json *json, const char *path, const char **name, Error *error) {
    int r = field_string(json, path, name, error);
    if (r < 0)
        return r;

    r = sql_name_check(path, *name, SQL_NAME_LENGTH_MAX, error);
    if (r < 0)
        return r;

    if (streq(*name, GRANT_ANY))
        *name = NULL;
    return 0;
}

static Level grant_level(const Grant *grant) {
    if (grant->table)
        return LEVEL_TABLE;
    return grant->database ? LEVEL_DATABASE : LEVEL_GLOBAL;
}

static void grant_add_all(Grant *grant) {
    ARRAY_FOREACH (privilege, privileges, ELEMENTSOF(privileges))
        if (privilege->narrowest <= grant_level(grant) && !privilege->by_name)
            strv_append(&grant->privileges, privilege->name);
}

static int grant_add(Grant *grant, const char *text, Error *error) {
    if (grant->database && strcasecmp(grant->database, "mysql") == 0 && strcasecmp(text, "SELECT") != 0)
        return error_set(error, -EINVAL, "privileges: only SELECT can be granted on the database mysql");

    if (strcasecmp(text, "ALL") == 0 || strcasecmp(text, "ALL PRIVILEGES") == 0) {
        grant_add_all(grant);
        return 0;
    }

    ARRAY_FOREACH (privilege, privileges, ELEMENTSOF(privileges)) {
        if (strcasecmp(text, privilege->name) != 0)
            continue;
        if (privilege->narrowest > grant_level(grant))
            return error_set(error, -EINVAL, "privileges: %s can only be granted on %s", privilege->name,
                             level_names[privilege->narrowest]);

        strv_append(&grant->privileges, privilege->name);
        return 0;
    }
    return error_set(error, -EINVAL, "privileges: \"%s\" is not a privilege that root has", text);
}

int grant_parse(Json *json, Grant *ret, Error *error) {
    _cleanup_grant_ Grant grant = {.table = GRANT_ANY};
    Json *list = NULL;

    int r = parse_name_or_any(json, "database", &grant.database, error);
    if (r < 0)
        return r;
    r = parse_name_or_any(json, "table", &grant.table, error);
    if (r < 0)
        return r;
    r = field_json(json, "privileges", json_type_array, &list, error);
    if (r < 0)
        return r;
    if (grant.table && !grant.database)
        return error_set(error, -EINVAL, "table: needs the name of its database");
    if (json_length(list) == 0)
        return error_set(error, -EINVAL, "privileges: must name at least one");

    JSON_ARRAY_FOREACH (item, list) {
        r = grant_add(&grant, strempty(scalar_text(item)), error);
        if (r < 0)
            return r;
    }

    *ret = TAKE_STRUCT(grant);
    return 0;
}

void grant_done(Grant *grant) {
    strv_free(grant->privileges);
    *grant = (Grant){};
}
