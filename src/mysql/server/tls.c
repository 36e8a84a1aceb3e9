/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/server/tls.h"

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "mysql/server/paths.h"

typedef struct Files {
    const char *certificate, *key;
} Files;

static const Files own_files = {PATH_TLS_CERTIFICATE, PATH_TLS_KEY};
static const Files users_files = {PATH_SERVER_CERTIFICATE, PATH_SERVER_KEY};

void tls_append_options(Buffer *options) {
    Files files = path_exists(users_files.certificate) ? users_files : own_files;

    buffer_printf(options,
                  "ssl_ca = " PATH_TLS_CA "\nssl_cert = %s\nssl_key = %s\n"
                  "admin_ssl_ca = " PATH_TLS_CA "\nadmin_ssl_cert = " PATH_TLS_CERTIFICATE "\n"
                  "admin_ssl_key = " PATH_TLS_KEY "\n",
                  files.certificate, files.key);
}

static int load_for_clients(Sql *sql, Files files, const char *option, Error *error) {
    int r = sql_run(sql, error, "SET GLOBAL ssl_cert = '%s', GLOBAL ssl_key = '%s'", files.certificate,
                    files.key);

    return r < 0 ? r : sql_run(sql, error, "ALTER INSTANCE RELOAD TLS%s", option);
}

/* From 8.1 on, a certificate that ssl_ca does not vouch for counts as an error, though it works. So errors
 * are passed over, and the outcome is looked at instead. Returns whether clients get TLS. */
static int load_users(Sql *sql, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = load_for_clients(sql, users_files, " NO ROLLBACK ON ERROR", error);
    if (r >= 0)
        r = sql_query(sql,
                      "SELECT 1 FROM performance_schema.tls_channel_status "
                      "WHERE channel = 'mysql_main' AND property = 'Enabled' AND value = 'Yes'",
                      &rows, error);
    return r < 0 ? r : sql_rows_next(rows);
}

int tls_reload(Sql *sql, Error *error) {
    bool has_users = path_exists(users_files.certificate);

    int r = sql_run_all(
        sql, STRV("SET SESSION sql_log_bin = 0", "ALTER INSTANCE RELOAD TLS FOR CHANNEL mysql_admin"), error);
    if (r >= 0 && has_users)
        r = load_users(sql, error);
    if (r != 0)
        return r;

    r = load_for_clients(sql, own_files, "", error);
    if (r >= 0 && has_users)
        return error_set(
            error, -EKEYREJECTED,
            "mysqld cannot use the one from spec.tls.secretName, so clients get the cluster's own");
    return r;
}
