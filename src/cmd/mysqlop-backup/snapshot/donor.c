/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/snapshot/donor.h"

#include "cmd/mysqlop-backup/server-position.h"
#include "cmd/mysqlop-backup/temporary-mysqld.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/accounts/system.h"

#define TIMEOUT_USEC (30 * USEC_PER_SEC)
#define PRIMARY_TIMEOUT_USEC (5 * USEC_PER_SEC)
#define CATCH_UP_SECONDS 15

/* A clone is refused unless these are the same on both sides. */
static const char *const matched_settings[] = {"character_set_server", "collation_server",
                                               "character_set_filesystem", NULL};

typedef struct Attempt {
    const Config *config;
    const Discovery *discovery;
    const char *recipient_data, *target;
    Manifest *manifest;
    TemporaryMysqld recipient;
} Attempt;

Json *donor_modest_settings(Json *settings) {
    Json *modest = json_copy(settings);

    json_set(modest, "innodb_buffer_pool_size", json_string("64M"));
    json_set(modest, "innodb_redo_log_capacity", json_string("8M"));
    json_set(modest, "max_connections", json_string("10"));
    json_set(modest, "performance_schema", json_string("OFF"));
    return modest;
}

static int read_settings(Sql *sql, const char *const *names, Json *settings, Error *error) {
    STRV_FOREACH (name, names) {
        _cleanup_free_ char *query = xasprintf("SELECT @@global.%s AS value", *name);
        _cleanup_rows_ SqlRows *rows = NULL;

        int r = sql_query(sql, query, &rows, error);
        if (r < 0)
            return r;
        sql_rows_next(rows);
        json_set(settings, *name, json_string(sql_rows_get(rows, "value")));
    }
    return 0;
}

static int read_primary_position(const Attempt *attempt, ServerPosition *ret) {
    _cleanup_(sql_freep) Sql *sql = NULL;
    Instance primary = discovery_primary(attempt->discovery);

    int r = instance_connect(attempt->config, &primary, PRIMARY_TIMEOUT_USEC, &sql, NULL);
    return r < 0 ? r : server_position_read(sql, ret, NULL);
}

/* So that a backup holds all that was acknowledged before it was asked for. */
static int await_primary(const Attempt *attempt, Sql *donor, Error *error) {
    _cleanup_server_position_ ServerPosition position = {};
    _cleanup_rows_ SqlRows *rows = NULL;

    if (read_primary_position(attempt, &position) < 0 || !position.writable)
        return 0;

    _cleanup_free_ char *gtids = gtid_set_format(&position.executed), *literal = sql_string(gtids);
    _cleanup_free_ char *query =
        xasprintf("SELECT WAIT_FOR_EXECUTED_GTID_SET(%s, %d) AS late", literal, CATCH_UP_SECONDS);
    int r = sql_query(donor, query, &rows, error);
    if (r >= 0 && (!sql_rows_next(rows) || sql_rows_get_number(rows, "late") > 0))
        return error_set(error, -ETIMEDOUT, "it is behind the primary");
    return r;
}

static int start_recipient(Attempt *attempt, Sql *donor, Error *error) {
    _cleanup_json_ Json *settings = donor_modest_settings(attempt->manifest->settings);

    if (attempt->recipient.sql)
        return 0;

    temporary_mysqld_done(&attempt->recipient);
    int r = tree_remove(attempt->recipient_data);
    if (r >= 0)
        r = read_settings(donor, matched_settings, settings, error);
    if (r < 0)
        return r;

    return temporary_mysqld_start(
        &attempt->recipient,
        &(TemporaryMysqldOptions){attempt->recipient_data, .overrides = settings, .initialize = true}, error);
}

static int run_clone(const Attempt *attempt, const Instance *donor, Error *error) {
    static const char *const files[][2] = {{"ca", "ca.crt"}, {"cert", "tls.crt"}, {"key", "tls.key"}};
    Sql *sql = attempt->recipient.sql;
    _cleanup_free_ char *key = NULL;
    char password[PASSWORD_SIZE];

    int r = secret_read(attempt->config->secrets, "replication-key", &key, NULL, error);
    for (size_t i = 0; r >= 0 && i < ELEMENTSOF(files); i++) {
        _cleanup_free_ char *path = xasprintf("%s/%s", attempt->config->secrets, files[i][1]),
                            *literal = sql_string(path);

        r = sql_run(sql, error, "SET GLOBAL clone_ssl_%s = %s", files[i][0], literal);
    }
    if (r < 0)
        return r;

    /* CLONE takes no IPv6 literal. */
    const char *slash = strchr(attempt->config->cluster, '/');
    _cleanup_free_ char *name = strchr(donor->address, ':') ? xasprintf("%s-%d.%s", slash ? slash + 1 : "",
                                                                        donor->member, attempt->config->peers)
                                                            : xstrdup(donor->address);
    _cleanup_free_ char *endpoint = xasprintf("%s:%d", name, MYSQL_MEMBER_PORT),
                        *allowed = sql_string(endpoint);
    _cleanup_free_ char *host = sql_string(name), *target = sql_string(attempt->target);

    accounts_member_password(key, donor->uuid, password);
    r = sql_run(sql, error, "SET GLOBAL clone_valid_donor_list = %s", allowed);
    if (r >= 0)
        r = sql_run(sql, error,
                    "CLONE INSTANCE FROM '" ACCOUNT_MEMBER
                    "'@%s:%d IDENTIFIED BY '%s' DATA DIRECTORY = %s REQUIRE SSL",
                    host, MYSQL_MEMBER_PORT, password, target);
    return r;
}

static int try_donor(Attempt *attempt, const Instance *donor, Error *error) {
    _cleanup_(sql_freep) Sql *sql = NULL;
    _cleanup_server_position_ ServerPosition position = {};
    Manifest *manifest = attempt->manifest;

    log_info("Cloning member %d.", donor->member);
    int r = tree_remove(attempt->target);
    if (r >= 0)
        r = instance_connect(attempt->config, donor, TIMEOUT_USEC, &sql, error);
    if (r >= 0)
        r = read_settings(sql, manifest_settings, manifest->settings, error);
    if (r >= 0)
        r = start_recipient(attempt, sql, error);
    if (r >= 0)
        r = await_primary(attempt, sql, error);
    if (r >= 0)
        r = run_clone(attempt, donor, error);
    if (r < 0)
        return error_wrap(error, r, "member %d", donor->member);

    /* Commits bear the primary's time. */
    manifest->time = read_primary_position(attempt, &position) >= 0 ? position.time : clock_realtime();

    const char *slash = strchr(attempt->config->cluster, '/');
    free(manifest->donor);
    manifest->donor = xasprintf("%s-%d", slash ? slash + 1 : attempt->config->cluster, donor->member);
    return 0;
}

Donors donors_rank(const Discovery *discovery) {
    Donors donors = {};

    for (int ready = 1; ready >= 0; ready--) {
        ARRAY_FOREACH (member, discovery->members, discovery->count)
            if (member->ready == ready && member->instance.member != discovery->record.primary.member &&
                discovery->record.members[member->instance.member].membership == MEMBERSHIP_FULL)
                donors.instances[donors.count++] = member->instance;
        if (ready)
            donors.instances[donors.count++] = discovery_primary(discovery);
    }
    return donors;
}

void donors_done(Donors *donors) {
    strv_free(TAKE_PTR(donors->causes));
}

const Instance *donors_clone_next(Donors *donors, const Config *config, const Discovery *discovery,
                                  const char *recipient_data, const char *target, Manifest *manifest) {
    Attempt attempt = {config, discovery, recipient_data, target, manifest};
    const Instance *cloned = NULL;

    if (!manifest->settings)
        manifest->settings = json_new_object();

    while (!cloned && donors->next < donors->count) {
        const Instance *donor = &donors->instances[donors->next++];
        _cleanup_error_ Error cause = {};

        int r = try_donor(&attempt, donor, &cause);
        if (r < 0) {
            log_warning("%s", error_message(&cause, r));
            strv_append(&donors->causes, error_message(&cause, r));
        } else {
            cloned = donor;
        }
    }

    temporary_mysqld_done(&attempt.recipient);
    (void) tree_remove(recipient_data);
    return cloned;
}
