/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/seed/clone.h"

#include <inttypes.h>

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/seed/progress.h"
#include "cmd/mysqlop-backup/temporary-mysqld.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define POLL_USEC (500 * USEC_PER_MSEC)

/* The recipient must have the donor's values of these. */
static const char *const matched_settings[] = {"character_set_server",     "collation_server",
                                               "character_set_filesystem", "innodb_page_size",
                                               "lower_case_table_names",   NULL};

/* Of the network, of a donor that shuts down, and of one that serves another clone. An error of the donor's
 * is quoted in one of the recipient's, so these are looked for in the text. */
static const char *const passing_errors[] = {"1053", "1158", "1159", "1160", "1161",
                                             "1317", "2003", "2013", "3634", NULL};

static bool may_pass(const char *message) {
    STRV_FOREACH (number, passing_errors) {
        _cleanup_free_ char *own = xasprintf("(error %s)", *number),
                            *quoted = xasprintf("Error: %s ", *number);

        if (strstr(message, own) || strstr(message, quoted))
            return true;
    }
    return false;
}

/* With a CA, CLONE verifies the donor's chain. */
static int send_clone(const SeedRequest *request, Sql *sql, Error *error) {
    const Upstream *upstream = &request->upstream;
    bool verifies = upstream->tls == UPSTREAM_TLS_VERIFY || upstream->tls == UPSTREAM_TLS_VERIFY_CA;
    _cleanup_free_ char *endpoint = xasprintf("%s:%" PRIu64, upstream->host, upstream->port);
    _cleanup_free_ char *donors = sql_string(endpoint), *ca = sql_string(verifies ? request->ca_path : "");

    int r =
        sql_run(sql, error, "SET GLOBAL clone_valid_donor_list = %s, GLOBAL clone_ssl_ca = %s", donors, ca);
    if (r < 0)
        return r;

    _cleanup_free_ char *user = sql_string(upstream->user), *password = sql_string(upstream->password);
    _cleanup_free_ char *host = sql_string(upstream->host), *data = sql_string(request->data);
    _cleanup_free_ char *statement = xasprintf(
        "CLONE INSTANCE FROM %s@%s:%" PRIu64 " IDENTIFIED BY %s DATA DIRECTORY = %s REQUIRE %s", user, host,
        upstream->port, password, data, upstream->tls == UPSTREAM_TLS_DISABLED ? "NO SSL" : "SSL");
    return sql_send(sql, statement, error);
}

int seed_clone(const SeedRequest *request, const SeedChecks *checks, Error *error) {
    _cleanup_json_ Json *settings = temporary_mysqld_small_settings(request->settings);
    _cleanup_free_ char *data = xasprintf("%s/recipient", request->scratch);
    _cleanup_temporary_mysqld_ TemporaryMysqld recipient = {};
    _cleanup_error_ Error cause = {};

    STRV_FOREACH (name, matched_settings)
        json_set(settings, *name, json_ref(json_get(checks->variables, *name)));
    json_set(settings, "max_allowed_packet", json_string("1G"));

    seed_progress_set("starting mysqld", 0, 0);
    int r = temporary_mysqld_start(
        &recipient, &(TemporaryMysqldOptions){data, .overrides = settings, .initialize = true}, error);
    if (r < 0)
        return r;

    r = send_clone(request, recipient.sql, error);
    if (r < 0)
        return r;

    do {
        seed_progress_set("cloning", MIN(seed_folder_size(request->data), checks->file_size),
                          checks->file_size);
        r = temporary_mysqld_check_space(request->work, error);
        if (r < 0)
            return r;
    } while (!sql_has_answer(recipient.sql, POLL_USEC));

    if (sql_receive(recipient.sql, &cause) >= 0)
        return 0;

    r = error_set(error, may_pass(cause.message) ? FAILURE_SOURCE : FAILURE_UNFIT, "CLONE has failed: %s",
                  cause.message);
    return temporary_mysqld_explain(&recipient, r, error);
}
