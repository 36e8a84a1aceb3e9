/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/account.h"

#include <arpa/inet.h>
#include <fnmatch.h>

#include "api/field.h"
#include "api/mysql/grant.h"
#include "api/mysql/password-hash.h"
#include "lib/base/alloc.h"
#include "lib/base/base64.h"
#include "lib/base/duration.h"
#include "lib/base/text.h"

#define USER_NAME_LENGTH_MAX 32
#define HOST_LENGTH_MAX 255
#define SECRET_NAME_LENGTH_MAX 253 /* also of a key in a Secret */
#define OLD_PASSWORD_LIFETIME_DEFAULT USEC_PER_DAY
#define OLD_PASSWORD_LIFETIME_MAX (365 * USEC_PER_DAY)
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static const char *const plugins[] = {PLUGIN_CACHING_SHA2, PLUGIN_NATIVE, PLUGIN_SHA256};

static int parse_cluster(Json *object, const char **cluster, Error *error) {
    int r = field_string(object, "spec.cluster", cluster, error);
    if (r < 0)
        return r;

    if (!cluster_name_is_valid(*cluster))
        return error_set(error, -EINVAL, "spec.cluster: must be the name of a " KIND_CLUSTER);
    return 0;
}

static int parse_name(Json *object, size_t length_max, const char **name, Error *error) {
    const char *path = json_get(object, "spec", "name") ? "spec.name" : "metadata.name";

    int r = field_string(object, path, name, error);
    if (r < 0)
        return r;

    return sql_name_check(path, *name, length_max, error);
}

static int parse_retain(Json *object, bool *retain, Error *error) {
    static const char *const policies[] = {[false] = "Delete", [true] = "Retain"};
    int policy = *retain;

    int r = field_enum(object, "spec.deletionPolicy", policies, ELEMENTSOF(policies), &policy, error);
    *retain = policy;
    return r;
}

/* Reads an optional string of letters, digits, underscores and the characters in `others`. */
static int parse_word(Json *object, const char *path, const char *others, size_t length_max,
                      const char **word, Error *error) {
    _cleanup_free_ char *allowed = xasprintf(WORD_CHARACTERS "%s", others);

    int r = field_string(object, path, word, error);
    if (r < 0)
        return r;

    const char *text = *word;
    if (text && (isempty(text) || text[strspn(text, allowed)] || strlen(text) > length_max))
        return error_set(error, -EINVAL, "%s: must be 1 to %zu letters, digits and _%s", path, length_max,
                         others);
    return 0;
}

int database_spec_parse(Json *object, DatabaseSpec *ret, Error *error) {
    DatabaseSpec spec = {.retain = true};

    int r = parse_cluster(object, &spec.cluster, error);
    if (r < 0)
        return r;
    r = parse_name(object, SQL_NAME_LENGTH_MAX, &spec.name, error);
    if (r < 0)
        return r;
    r = parse_word(object, "spec.characterSet", "", SQL_NAME_LENGTH_MAX, &spec.character_set, error);
    if (r < 0)
        return r;
    r = parse_word(object, "spec.collation", "", SQL_NAME_LENGTH_MAX, &spec.collation, error);
    if (r < 0)
        return r;
    r = parse_retain(object, &spec.retain, error);
    if (r < 0)
        return r;

    if (database_is_system(spec.name))
        return error_set(error, -EINVAL, "spec.name: %s is one of MySQL's own databases", spec.name);

    *ret = spec;
    return 0;
}

/* The mask is a prefix length, or is written like an address. */
static bool network_contains(const char *network, const char *mask_text, const char *address) {
    struct in_addr base, mask, client;
    uint64_t bits;

    if (inet_pton(AF_INET, network, &base) <= 0 || inet_pton(AF_INET, address, &client) <= 0)
        return false;

    if (text_to_u64(mask_text, &bits) >= 0 && bits <= 32)
        mask.s_addr = htonl((uint32_t) (UINT64_MAX << (32 - bits)));
    else if (inet_pton(AF_INET, mask_text, &mask) <= 0)
        return false;
    return ((base.s_addr ^ client.s_addr) & mask.s_addr) == 0;
}

bool account_host_matches(const char *host, const char *address) {
    _cleanup_free_ char *pattern = alloc_check(xstrdup(host));
    char *slash = strchr(pattern, '/');

    if (slash) {
        *slash = '\0';
        return network_contains(pattern, slash + 1, address);
    }

    /* spec.host has none of the characters that fnmatch() takes as special. */
    for (char *p = pattern; *p; p++)
        if (*p == '%' || *p == '_')
            *p = *p == '%' ? '*' : '?';
    return fnmatch(pattern, address, FNM_CASEFOLD) == 0;
}

bool account_is_system(const char *name) {
    STRV_FOREACH (prefix, STRV(MANAGER_NAME "-", "mysql."))
        if (strncasecmp(name, *prefix, strlen(*prefix)) == 0)
            return true;
    return false;
}

static bool name_is_reserved(const char *name) {
    return account_is_system(name) || strcasecmp(name, ACCOUNT_ROOT) == 0;
}

static int parse_account(Json *object, UserSpec *spec, Error *error) {
    int plugin = 0;

    int r = parse_name(object, USER_NAME_LENGTH_MAX, &spec->name, error);
    if (r < 0)
        return r;

    /* These names are refused whatever the host is. MySQL would prefer an account with a narrower host to the
     * real one. */
    if (name_is_reserved(spec->name))
        return error_set(error, -EINVAL, "spec.name: %s is reserved", spec->name);

    r = parse_word(object, "spec.host", "%.:/-", HOST_LENGTH_MAX, &spec->host, error);
    if (r < 0)
        return r;

    r = field_enum(object, "spec.authPlugin", plugins, ELEMENTSOF(plugins), &plugin, error);
    if (r < 0)
        return r;
    spec->plugin = plugins[plugin];
    spec->names_plugin = json_get(object, "spec", "authPlugin");

    r = field_bool(object, "spec.adopt", &spec->adopt, error);
    if (r < 0)
        return r;

    return field_unsigned(object, "spec.maxConnections", 0, INT32_MAX, &spec->max_connections, error);
}

static int parse_secret(Json *object, UserSpec *spec, Error *error) {
    spec->hashed = json_get(object, "spec", "passwordHashSecret");
    if (spec->hashed && json_get(object, "spec", "passwordSecret"))
        return error_set(error, -EINVAL,
                         "spec.passwordHashSecret: cannot be set together with passwordSecret");

    const char *field = spec->hashed ? "passwordHashSecret" : "passwordSecret";
    _cleanup_free_ char *name = xasprintf("spec.%s.name", field), *key = xasprintf("spec.%s.key", field);

    int r = parse_word(object, name, ".-", SECRET_NAME_LENGTH_MAX, &spec->secret_name, error);
    if (r < 0)
        return r;
    if (!spec->secret_name && json_get(object, "spec", field))
        return error_set(error, -EINVAL, "%s: is required", name);

    spec->secret_key = spec->hashed ? "hash" : "password";
    return parse_word(object, key, ".-", SECRET_NAME_LENGTH_MAX, &spec->secret_key, error);
}

static int parse_old_password_lifetime(Json *object, usec_t *lifetime, Error *error) {
    const char *text = NULL;

    int r = field_string(object, "spec.oldPasswordLifetime", &text, error);
    if (r < 0 || !text)
        return r;

    if (duration_parse(text, lifetime) < 0 || *lifetime > OLD_PASSWORD_LIFETIME_MAX)
        return error_set(error, -EINVAL, "spec.oldPasswordLifetime: must be a duration from 0s to 365d");
    return 0;
}

/* Any account can serve as a role, so the reserved ones would hand their privileges on. */
static int parse_roles(Json *object, UserSpec *spec, Error *error) {
    size_t index = 0;

    int r = field_json(object, "spec.roles", json_type_array, &spec->roles, error);
    if (r < 0)
        return r;

    JSON_ARRAY_FOREACH (role, spec->roles) {
        _cleanup_free_ char *path = xasprintf("spec.roles[%zu]", index++);
        const char *name = json_as_string(role) ? scalar_text(role) : NULL;

        r = sql_name_check(path, strempty(name), USER_NAME_LENGTH_MAX, error);
        if (r < 0)
            return r;
        if (name_is_reserved(strempty(name)))
            return error_set(error, -EINVAL, "%s: %s is reserved", path, name);
    }
    return 0;
}

static void add_global_grant(Json *grants, const char *const *privileges) {
    json_append(grants,
                JSON_OBJECT({"database", json_string(GRANT_ANY)}, {"privileges", json_strings(privileges)}));
}

/* These are the privileges that Debezium asks for. It begins with a snapshot of the tables, so a reader whose
 * spec names none may read them all. */
static int parse_binlog_reader(Json *object, UserSpec *spec, Error *error) {
    bool reader = false;

    int r = field_bool(object, "spec.binlogReader", &reader, error);
    if (r < 0 || !reader)
        return r;

    add_global_grant(spec->grants,
                     STRV("REPLICATION SLAVE", "REPLICATION CLIENT", "RELOAD", "SHOW DATABASES"));
    if (!spec->database && !json_get(object, "spec", "grants"))
        add_global_grant(spec->grants, STRV("SELECT", "LOCK TABLES"));
    return 0;
}

static int parse_grants(Json *object, UserSpec *spec, Error *error) {
    Json *grants = NULL;
    size_t index = 0;

    int r = field_string(object, "spec.database", &spec->database, error);
    if (r < 0)
        return r;
    if (spec->database) {
        r = sql_name_check("spec.database", spec->database, SQL_NAME_LENGTH_MAX, error);
        if (r < 0)
            return r;
    }

    r = field_json(object, "spec.grants", json_type_array, &grants, error);
    if (r < 0)
        return r;
    if (streq(spec->database, GRANT_ANY) || (!grants && database_is_system(spec->database)))
        return error_set(error, -EINVAL, "spec.database: must name one of the application's databases");

    /* Without spec.grants, the account gets all privileges on spec.database. */
    spec->grants = grants ? json_copy(grants) : json_new_array();
    if (!grants && spec->database)
        json_append(spec->grants, JSON_OBJECT({"database", json_string(spec->database)},
                                              {"privileges", json_strings(STRV("ALL"))}));

    JSON_ARRAY_FOREACH (json, spec->grants) {
        _cleanup_grant_ Grant grant = {};
        _cleanup_error_ Error cause = {};

        r = grant_parse(json, &grant, &cause);
        if (r < 0)
            return error_set(error, r, "spec.grants[%zu].%s", index, error_message(&cause, r));
        index++;
    }
    return parse_binlog_reader(object, spec, error);
}

int user_spec_parse(Json *object, UserSpec *ret, Error *error) {
    _cleanup_user_spec_ UserSpec spec = {.host = "%", .old_password_lifetime = OLD_PASSWORD_LIFETIME_DEFAULT};

    int r = parse_cluster(object, &spec.cluster, error);
    if (r < 0)
        return r;
    r = parse_account(object, &spec, error);
    if (r < 0)
        return r;
    r = parse_secret(object, &spec, error);
    if (r < 0)
        return r;
    r = parse_old_password_lifetime(object, &spec.old_password_lifetime, error);
    if (r < 0)
        return r;
    r = parse_roles(object, &spec, error);
    if (r < 0)
        return r;
    r = parse_grants(object, &spec, error);
    if (r < 0)
        return r;
    r = parse_retain(object, &spec.retain, error);
    if (r < 0)
        return r;

    *ret = TAKE_STRUCT(spec);
    return 0;
}

void user_spec_done(UserSpec *spec) {
    json_unref(spec->grants);
    *spec = (UserSpec){};
}

/* text_printable() changes invalid UTF-8 and control characters. A password may have the latter, so they are
 * blanked out first. */
static bool is_utf8(const char *s) {
    _cleanup_free_ char *plain = xstrdup(s);

    for (char *p = plain; *p; p++)
        if ((unsigned char) *p < ' ' || *p == '\177')
            *p = ' ';
    _cleanup_free_ char *printable = text_printable(plain);
    return streq(printable, plain);
}

int password_from_data(Json *data, const char *key, char **ret, Error *error) {
    _cleanup_free_ char *password = NULL;
    size_t size = 0;

    if (base64_decode(json_get_string(data, key), &password, &size) < 0 || size == 0)
        return error_set(error, -EINVAL, "has no value for the key %s", key);
    if (size > PASSWORD_LENGTH_MAX)
        return error_set(error, -EINVAL, "has more than %d bytes under the key %s", PASSWORD_LENGTH_MAX, key);
    if (strlen(password) != size || !is_utf8(password))
        return error_set(error, -EINVAL, "has a NUL, or text that is not UTF-8, under the key %s", key);

    *ret = TAKE_PTR(password);
    return 0;
}
