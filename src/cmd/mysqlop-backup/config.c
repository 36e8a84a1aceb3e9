/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/config.h"

#include <fcntl.h>

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/layout.h"
#include "cmd/mysqlop-backup/store/store.h"
#include "lib/base/alloc.h"
#include "lib/base/duration.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define SECRET_SIZE_MAX ((size_t) 1024 * 1024)
#define ATTEMPTS 7
#define PATIENCE_USEC USEC_PER_HOUR

const char *config_variable(const char *name) {
    const char *value = getenv(name);

    return isempty(value) ? NULL : value;
}

char *config_path(const char *path) {
    return xasprintf("%s%s", strempty(getenv("MYSQLOP_ROOT")), path);
}

/* Goes by argv[0]. The program is started through the bundled ld.so, so /proc/self/exe names the loader. */
char *bundled_file_path(const char *name) {
    const char *program = program_invocation_name, *slash = strrchr(program, '/');
    _cleanup_free_ char *path = slash ? xasprintf("%.*s/%s", (int) (slash - program), program, name) : NULL;

    return path && path_exists(path) ? TAKE_PTR(path) : NULL;
}

int config_require(const char *const *names, Error *error) {
    STRV_FOREACH (name, names)
        if (!config_variable(*name))
            return error_set(error, FAILURE_INVALID, "%s is not set", *name);
    return 0;
}

static int read_object(const char *name, Json **ret, Error *error) {
    const char *text = config_variable(name) ?: "{}";

    if (json_parse(text, strlen(text), ret, NULL) < 0 || !json_object_is_type(*ret, json_type_object))
        return error_set(error, FAILURE_INVALID, "%s is not a JSON object", name);
    return 0;
}

static int read_bandwidth(Throttle **ret, Error *error) {
    const char *text = config_variable(BACKUP_ENV_BANDWIDTH);
    uint64_t cap = 0;

    if (text && (text_to_u64(text, &cap) < 0 || cap < THROTTLE_CAP_MIN))
        return error_set(error, FAILURE_INVALID,
                         "the bandwidth '%s' is not a number of bytes a second, from %d up", text,
                         THROTTLE_CAP_MIN);
    *ret = text ? throttle_new(cap) : NULL;
    return 0;
}

int config_load(Config *ret, Error *error) {
    const char *retention = config_variable(BACKUP_ENV_RETENTION);
    _cleanup_free_ char *source_secrets = config_path(BACKUP_SOURCE_DIR);
    _cleanup_(config_done) Config config = {
        .archiver = config_variable(BACKUP_ENV_ARCHIVER),
        .source_id = config_variable(BACKUP_ENV_SOURCE_ID),
        .record_id = config_variable(BACKUP_ENV_RECORD_ID) ?: config_variable(BACKUP_ENV_SOURCE_ID),
        .cluster = config_variable(BACKUP_ENV_CLUSTER),
        .peers = config_variable(AGENT_ENV_PEER_DOMAIN),
        .address = config_variable(AGENT_ENV_ADDRESS),
        .name = config_variable(BACKUP_ENV_NAME),
        .key_secret = config_variable(BACKUP_ENV_KEY_SECRET),
        .retention = USEC_INFINITY,
        .secrets = config_path(AGENT_SECRETS_DIR),
        .s3_secrets = config_path(BACKUP_S3_DIR),
        .attempts = ATTEMPTS,
        .patience = PATIENCE_USEC,
    };

    config.archiver_secrets = xstrdup(path_exists(source_secrets) ? source_secrets : config.secrets);

    int r = read_object(BACKUP_ENV_STORE, &config.store, error);
    if (r < 0)
        return r;

    r = read_object(AGENT_ENV_SETTINGS, &config.settings, error);
    if (r < 0)
        return r;

    r = read_bandwidth(&config.throttle, error);
    if (r < 0)
        return r;

    if (config.source_id && !source_id_is_valid(config.source_id))
        return error_set(error, FAILURE_INVALID, "'%s' is not a source ID, which has 16 hexadecimal digits",
                         config.source_id);
    if (config.name && !name_is_valid(config.name))
        return error_set(error, FAILURE_INVALID, "'%s' is not the name of a backup", config.name);
    if (retention && (duration_parse(retention, &config.retention) < 0 || config.retention == 0))
        return error_set(error, FAILURE_INVALID, "the retention '%s' is not a duration such as 7d",
                         retention);

    *ret = TAKE_STRUCT(config);
    return 0;
}

Config config_for_host(Json *store, const char *s3_secrets) {
    return (Config){
        .store = store,
        .s3_secrets = xstrdup(s3_secrets),
        .attempts = ATTEMPTS,
        .patience = PATIENCE_USEC,
    };
}

void config_done(Config *config) {
    json_unref(config->store);
    json_unref(config->settings);
    free(config->secrets);
    free(config->archiver_secrets);
    free(config->s3_secrets);
    throttle_free(config->throttle);
    *config = (Config){};
}

int secret_read(const char *directory, const char *key, char **ret, size_t *ret_size, Error *error) {
    _cleanup_free_ char *path = xasprintf("%s/%s", directory, key);

    int r = file_read(path, SECRET_SIZE_MAX, ret, ret_size);
    return r < 0 ? error_wrap(error, r, "cannot read %s", path) : 0;
}

int tls_secret_read(const Config *config, TlsSecret *files, Error *error) {
    int r = secret_read(config->secrets, "ca.crt", &files->ca, NULL, error);
    if (r < 0)
        return r;

    r = secret_read(config->secrets, "tls.crt", &files->certificate, NULL, error);
    if (r < 0)
        return r;

    return secret_read(config->secrets, "tls.key", &files->key, NULL, error);
}

void tls_secret_done(TlsSecret *files) {
    free(files->ca);
    free(files->certificate);
    free(files->key);
    *files = (TlsSecret){};
}

int temporary_file_open(Error *error) {
    _cleanup_free_ char *path = config_path("/tmp/mysqlop-XXXXXX");

    /* Callers would take -ENOENT for an object that is missing from the store. */
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        return error_wrap(error, errno == ENOENT ? -ENOTDIR : errno_negative(),
                          "cannot create a file in /tmp");
    unlink(path);
    return fd;
}
