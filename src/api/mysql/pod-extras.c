/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/pod-extras.h"

#include <fnmatch.h>

#include "api/field.h"
#include "api/names.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "protocol/agent.h"
#include "protocol/announcement.h"

/* The one key of Secret <name>-internal that is public. With any other, a container could pose as a member,
 * and acknowledge commits. */
#define PUBLIC_KEY "ca.crt"

#define WHY_LOADER "changes which programs and libraries the agent and mysqld load"
#define WHY_FILES "changes where or how mysqld makes its files"
#define WHY_OURS "belongs to mysqlop"
#define WHY_SYSTEM "is needed by the agent and mysqld as it is"
#define WHY_OPTIONS "is not read by mysqld, whose options go in spec.config"

/* The binlog says only SYSTEM for the system's zone. So DDL that fills a column with the time would give
 * other rows on a member that a rolling change has yet to reach, and in a restore, whose pod has no
 * additions. The agent keeps TZ from mysqld for the same reason. */
#define WHY_ZONE "would let members and restores store different times. Use default_time_zone in spec.config"

typedef struct Refusal {
    const char *what, *why;
} Refusal;

/* The CRD repeats these two tables, and tests/e2e/controller/test_validation.py tries each row on it. */

/* clang-format off */
static const Refusal reserved_variables[] = {
    {"MYSQLOP_*", WHY_OURS},
    {"LD_*", WHY_LOADER},
    {"PATH", WHY_LOADER},
    {"OPENSSL_*", WHY_LOADER},
    {"LIBMYSQL_*", WHY_LOADER},
    {"MARIADB_*", WHY_LOADER},
    {"TMPDIR", WHY_FILES},
    {"UMASK*", WHY_FILES},
    {"MYSQL_*", "is for MySQL's own programs, or for the image's start script, which does not run. "
                "Use spec.config, spec.init or a MySQLUser"},
};

/* Nothing may be mounted at, below or above these. */
static const Refusal reserved_paths[] = {
    {AGENT_VOLUME_DIR, WHY_OURS},
    {AGENT_INSTALL_DIR, WHY_OURS},
    {AGENT_RUN_DIR, WHY_OURS},
    {"/run/mysqld", WHY_OURS}, /* in the stock image, /var/run is a link to /run */
    {AGENT_SECRETS_DIR, WHY_OURS},
    {AGENT_INIT_DIR, WHY_OURS},
    {"/tmp", WHY_OURS},
    {"/proc", WHY_SYSTEM},
    {"/sys", WHY_SYSTEM},
    {"/usr/bin", WHY_SYSTEM},
    {"/usr/sbin", WHY_SYSTEM},
    {"/etc/ld.so.preload", WHY_SYSTEM},
    {"/etc/localtime", WHY_ZONE},
    {"/etc/my.cnf", WHY_OPTIONS},
    {"/etc/my.cnf.d", WHY_OPTIONS},
    {"/etc/mysql/conf.d", WHY_OPTIONS},
    {"/docker-entrypoint-initdb.d", "is not read, since the image's start script does not run. Use spec.init"},
};
/* clang-format on */

static const int reserved_ports[] = {MYSQL_CLIENT_PORT, MYSQL_MEMBER_PORT, AGENT_PORT,
                                     ANNOUNCEMENT_PORT, AGENT_PROBE_PORT,  AGENT_METRICS_PORT};

static const VerbatimField extra_fields[] = {
    {"spec.pod.env", json_type_array, offsetof(PodExtras, env)},
    {"spec.pod.volumeMounts", json_type_array, offsetof(PodExtras, volume_mounts)},
    {"spec.pod.volumes", json_type_array, offsetof(PodExtras, volumes)},
    {"spec.pod.sidecars", json_type_array, offsetof(PodExtras, sidecars)},
    {"spec.pod.initContainers", json_type_array, offsetof(PodExtras, init_containers)},
};

/* What the checks of single items need to know. */
typedef struct Context {
    const char *cluster;
    const char *internal_secret;
    const PodExtras *extras;
} Context;

static const char *name_of(Json *item) {
    return strempty(json_get_string(item, "name"));
}

/* Whether an earlier item has the same value for the key. */
static bool is_repeated(Json *items, Json *item, const char *key) {
    return json_find(items, key, strempty(json_get_string(item, key))) != item;
}

static int refuse_secret(const Context *context, Error *error) {
    return error_set(error, -EINVAL,
                     "Secret %s holds the members' own credentials, and only its key " PUBLIC_KEY
                     " may be used",
                     context->internal_secret);
}

static int check_variable_source(const Context *context, Json *variable, Error *error) {
    Json *source = json_get(variable, "valueFrom", "secretKeyRef");

    if (streq(name_of(source), context->internal_secret) &&
        !streq(json_get_string(source, "key"), PUBLIC_KEY))
        return refuse_secret(context, error);
    return 0;
}

static int check_variable(const Context *context, Json *variable, Error *error) {
    ARRAY_FOREACH (row, reserved_variables, ELEMENTSOF(reserved_variables))
        if (fnmatch(row->what, name_of(variable), 0) == 0)
            return error_set(error, -EINVAL, "cannot be set: it %s", row->why);

    if (is_repeated(context->extras->env, variable, "name"))
        return error_set(error, -EINVAL, "is given twice");
    return check_variable_source(context, variable, error);
}

/* For a Secret as a volume, or as one source of a projected volume. */
static int check_secret_source(const Context *context, const char *secret, Json *items, Error *error) {
    if (!streq(secret, context->internal_secret))
        return 0;
    if (json_length(items) == 0)
        return refuse_secret(context, error);

    JSON_ARRAY_FOREACH (item, items)
        if (!streq(json_get_string(item, "key"), PUBLIC_KEY))
            return refuse_secret(context, error);
    return 0;
}

static bool claim_is_ours(const char *cluster, const char *claim) {
    _cleanup_free_ char *members = xasprintf(CLAIM_TEMPLATE "-%s-[0-9]", cluster);
    _cleanup_free_ char *backups = child_name(cluster, CHILD_BACKUP_CLAIM);

    return fnmatch(members, claim, 0) == 0 || streq(claim, backups);
}

static int check_volume(const Context *context, Json *volume, Error *error) {
    const char *claim = strempty(json_get_string(volume, "persistentVolumeClaim", "claimName"));
    const char *const *ours = STRV(CLAIM_TEMPLATE, VOLUME_AGENT, VOLUME_TMP, VOLUME_RUN, VOLUME_CREDENTIALS);

    if (strv_contains(ours, name_of(volume)) || text_skip_prefix(name_of(volume), "mysqlop-"))
        return error_set(error, -EINVAL, "is reserved for a volume of mysqlop's");
    if (is_repeated(context->extras->volumes, volume, "name"))
        return error_set(error, -EINVAL, "is given twice");
    if (claim_is_ours(context->cluster, claim))
        return error_set(error, -EINVAL, "claim %s " WHY_OURS, claim);

    JSON_ARRAY_FOREACH (source, json_get(volume, "projected", "sources")) {
        Json *secret = json_get(source, "secret");

        int r = check_secret_source(context, name_of(secret), json_get(secret, "items"), error);
        if (r < 0)
            return r;
    }
    return check_secret_source(context, json_get_string(volume, "secret", "secretName"),
                               json_get(volume, "secret", "items"), error);
}

/* Whether the path is the directory itself, or lies below it. */
static bool path_is_within(const char *path, const char *directory) {
    const char *rest = text_skip_prefix(path, directory);

    return rest && (*rest == '\0' || *rest == '/');
}

/* Returns NULL for a path that is relative, or has a part that is one or two dots. The root becomes "". */
static char *path_normalise(const char *path) {
    _cleanup_strv_ char **parts = strv_split(path, "/");

    if (*path != '/')
        return NULL;
    STRV_FOREACH (part, parts)
        if (streq(*part, ".") || streq(*part, ".."))
            return NULL;

    _cleanup_free_ char *joined = strv_join(parts, "/");
    return xasprintf("%s%s", parts ? "/" : "", joined);
}

static int check_mount(const Context *context, Json *mount, Error *error) {
    const char *given = strempty(json_get_string(mount, "mountPath"));
    _cleanup_free_ char *path = path_normalise(given);

    if (!path)
        return error_set(error, -EINVAL, "mountPath must be an absolute path without . or .. in it");

    ARRAY_FOREACH (row, reserved_paths, ELEMENTSOF(reserved_paths))
        if (path_is_within(path, row->what) || path_is_within(row->what, path))
            return error_set(error, -EINVAL, "cannot be mounted at %s: %s %s", given, row->what, row->why);

    if (!json_find(context->extras->volumes, "name", name_of(mount)))
        return error_set(error, -EINVAL, "is not in spec.pod.volumes");
    return 0;
}

/* The run directory has the password of the account with every privilege, and the other volumes of mysqlop's
 * have its programs and its keys. */
static int check_container_mounts(const Context *context, Json *container, Error *error) {
    JSON_ARRAY_FOREACH (mount, json_get(container, "volumeMounts")) {
        if (streq(name_of(mount), CLAIM_TEMPLATE)) {
            if (!json_get_bool(mount, "readOnly"))
                return error_set(error, -EINVAL,
                                 "may mount the volume " CLAIM_TEMPLATE " only with readOnly");
        } else if (!json_find(context->extras->volumes, "name", name_of(mount)))
            return error_set(error, -EINVAL, "cannot mount the volume %s, which is not in spec.pod.volumes",
                             name_of(mount));
    }
    return 0;
}

static int check_container(const Context *context, Json *container, Error *error) {
    const PodExtras *extras = context->extras;
    const char *name = name_of(container);

    if (streq(name, CONTAINER_MYSQL) || streq(name, CONTAINER_AGENT))
        return error_set(error, -EINVAL, "is reserved for a container of mysqlop's");
    if ((json_find(extras->sidecars, "name", name) ?: json_find(extras->init_containers, "name", name)) !=
        container)
        return error_set(error, -EINVAL, "is also the name of another container");

    JSON_ARRAY_FOREACH (port, json_get(container, "ports"))
        ARRAY_FOREACH (ours, reserved_ports, ELEMENTSOF(reserved_ports))
            if (json_get_int(port, "containerPort") == *ours)
                return error_set(error, -EINVAL, "port %d is used by mysqld or the agent", *ours);

    JSON_ARRAY_FOREACH (source, json_get(container, "envFrom"))
        if (streq(json_get_string(source, "secretRef", "name"), context->internal_secret))
            return refuse_secret(context, error);

    JSON_ARRAY_FOREACH (variable, json_get(container, "env")) {
        int r = check_variable_source(context, variable, error);
        if (r < 0)
            return r;
    }
    return check_container_mounts(context, container, error);
}

/* In the order of extra_fields. */
static int (*const item_checks[ELEMENTSOF(extra_fields)])(const Context *, Json *, Error *) = {
    check_variable, check_mount, check_volume, check_container, check_container,
};

static int check_field(const Context *context, size_t index, Json *items, Error *error) {
    const char *path = extra_fields[index].path;

    JSON_ARRAY_FOREACH (item, items) {
        if (isempty(name_of(item)))
            return error_set(error, -EINVAL, "%s: each item needs a name", path);

        int r = item_checks[index](context, item, error);
        if (r < 0)
            return error_wrap(error, r, "%s[%s]", path, name_of(item));
    }
    return 0;
}

static Json *field_value(const PodExtras *extras, const VerbatimField *field) {
    return *(Json *const *) ((const char *) extras + field->offset);
}

int pod_extras_parse(Json *object, PodExtras *ret, Error *error) {
    const char *cluster = json_get_string(object, "metadata", "name");
    _cleanup_free_ char *internal_secret = child_name(cluster, CHILD_SECRET_INTERNAL);
    _cleanup_(pod_extras_done) PodExtras extras = {};
    const Context context = {cluster, internal_secret, &extras};

    int r = verbatim_parse(object, extra_fields, ELEMENTSOF(extra_fields), &extras, error);
    if (r < 0)
        return r;

    for (size_t i = 0; i < ELEMENTSOF(extra_fields); i++) {
        r = check_field(&context, i, field_value(&extras, &extra_fields[i]), error);
        if (r < 0)
            return r;
    }

    *ret = TAKE_STRUCT(extras);
    return 0;
}

void pod_extras_done(PodExtras *extras) {
    verbatim_done(extra_fields, ELEMENTSOF(extra_fields), extras);
    *extras = (PodExtras){};
}

void pod_extras_add_to_hash(const PodExtras *extras, Json *parts) {
    ARRAY_FOREACH (field, extra_fields, ELEMENTSOF(extra_fields))
        if (json_length(field_value(extras, field)) > 0)
            json_set(parts, field->path, json_ref(field_value(extras, field)));
}
