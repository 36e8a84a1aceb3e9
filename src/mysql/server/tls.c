/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/server/tls.h"

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "mysql/server/paths.h"

typedef struct KeyPair {
    const char *certificate, *key;
} KeyPair;

static const KeyPair cluster_files = {PATH_TLS_CERTIFICATE, PATH_TLS_KEY};
static const KeyPair custom_files = {PATH_SERVER_CERTIFICATE, PATH_SERVER_KEY};

void tls_append_options(Buffer *options) {
    KeyPair files = path_exists(custom_files.certificate) ? custom_files : cluster_files;

    buffer_printf(options,
                  "ssl_ca = " PATH_TLS_CA "\nssl_cert = %s\nssl_key = %s\n"
                  "admin_ssl_ca = " PATH_TLS_CA "\nadmin_ssl_cert = " PATH_TLS_CERTIFICATE "\n"
                  "admin_ssl_key = " PATH_TLS_KEY "\n",
                  files.certificate, files.key);
}

static int load_for_clients(Sql *sql, KeyPair files, const char *option, Error *error) {
    int r = sql_run(sql, error, "SET GLOBAL ssl_cert = '%s', GLOBAL ssl_key = '%s'", files.certificate,
                    files.key);
    if (r < 0)
        return r;

    return sql_run(sql, error, "ALTER INSTANCE RELOAD TLS%s", option);
}

/* Loads the certificate from spec.tls.secretName, and returns whether clients get TLS afterwards. From 8.1
 * on, mysqld reports an error for a certificate that ssl_ca has not signed, although it works. So errors are
 * ignored, and the outcome is checked instead. */
static int load_custom(Sql *sql, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = load_for_clients(sql, custom_files, " NO ROLLBACK ON ERROR", error);
    if (r < 0)
        return r;
    r = sql_query(sql,
                  "SELECT 1 FROM performance_schema.tls_channel_status "
                  "WHERE channel = 'mysql_main' AND property = 'Enabled' AND value = 'Yes'",
                  &rows, error);
    if (r < 0)
        return r;

    return sql_rows_next(rows);
}

int tls_reload(Sql *sql, Error *error) {
    bool has_custom = path_exists(custom_files.certificate);

    int r = sql_run_all(
        sql, STRV("SET SESSION sql_log_bin = 0", "ALTER INSTANCE RELOAD TLS FOR CHANNEL mysql_admin"), error);
    if (r < 0)
        return r;

    if (has_custom) {
        r = load_custom(sql, error);
        if (r != 0)
            return r;
    }

    r = load_for_clients(sql, cluster_files, "", error);
    if (r < 0)
        return r;
    if (has_custom)
        return error_set(
            error, -EKEYREJECTED,
            "mysqld cannot use the certificate from spec.tls.secretName, so clients get the cluster's own");
    return 0;
}
