/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/snapshot/donor.h"

#include "cmd/mysqlop-backup/failure.h"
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
#define PRIMARY_COMMIT_SECONDS 2

/* CLONE fails unless the donor and the recipient have the same values of these. */
static const char *const matched_settings[] = {"character_set_server", "collation_server",
                                               "character_set_filesystem", NULL};

struct Donors {
    const Config *config;
    const Discovery *discovery;
    const char *recipient_data, *target;

    Instance instances[DISCOVERY_MEMBERS_MAX + 1];
    size_t count, next;
    TemporaryMysqld recipient; /* runs only during donors_clone_next() */
};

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

static int read_primary_position(const Donors *donors, ServerPosition *ret) {
    _cleanup_(sql_freep) Sql *sql = NULL;
    Instance primary = discovery_primary(donors->discovery);

    int r = instance_connect(donors->config, &primary, PRIMARY_TIMEOUT_USEC, &sql, NULL);
    if (r < 0)
        return r;

    return server_position_read(sql, ret, NULL);
}

/* Waits until the donor has executed what the primary has now, so that the backup holds every commit that was
 * acknowledged before the backup was requested. Without a primary that is open, the donor is taken as it is.
 */
static int wait_for_catch_up(const Donors *donors, Sql *donor, Error *error) {
    _cleanup_server_position_ ServerPosition primary = {};
    bool is_standby = record_is_standby(&donors->discovery->record);

    if (read_primary_position(donors, &primary) < 0 || !(is_standby ? primary.readable : primary.writable))
        return 0;

    int r = server_await_gtids(donor, &primary.executed, CATCH_UP_SECONDS, error);
    if (r == 0)
        return error_set(error, -ETIMEDOUT, "it is behind the primary");
    return r < 0 ? r : 0;
}

/* A replica can apply a transaction a moment before it shows in the primary's gtid_executed. */
bool standby_primary_lacks(const Config *config, const Discovery *discovery, const GtidSet *gtids) {
    _cleanup_(sql_freep) Sql *sql = NULL;
    Instance primary = discovery_primary(discovery);

    return instance_connect(config, &primary, PRIMARY_TIMEOUT_USEC, &sql, NULL) >= 0 &&
           server_await_gtids(sql, gtids, PRIMARY_COMMIT_SECONDS, NULL) == 0;
}

/* A standby's replica can stay ahead of the primary for long, after a failover or by a harmless GTID of its
 * own. Its backup would be refused in the end, each time. */
static int check_not_ahead(const Donors *donors, Sql *donor, Error *error) {
    _cleanup_server_position_ ServerPosition position = {};

    if (!record_is_standby(&donors->discovery->record))
        return 0;

    int r = server_position_read(donor, &position, error);
    if (r < 0)
        return r;
    if (standby_primary_lacks(donors->config, donors->discovery, &position.executed))
        return error_set(error, FAILURE_SOURCE, "it has transactions that the primary lacks");
    return 0;
}

/* A recipient that was started for an earlier donor is used again. */
static int start_recipient(Donors *donors, Sql *donor, Json *data_settings, Error *error) {
    if (donors->recipient.sql)
        return 0;

    temporary_mysqld_done(&donors->recipient);
    int r = tree_remove(donors->recipient_data);
    if (r < 0)
        return r;

    _cleanup_json_ Json *settings = temporary_mysqld_small_settings(data_settings);
    r = read_settings(donor, matched_settings, settings, error);
    if (r < 0)
        return r;

    const TemporaryMysqldOptions options = {donors->recipient_data, .overrides = settings,
                                            .initialize = true};
    return temporary_mysqld_start(&donors->recipient, &options, error);
}

static int set_clone_certificate(const Donors *donors, Error *error) {
    static const struct {
        const char *option, *file;
    } files[] = {{"ca", "ca.crt"}, {"cert", "tls.crt"}, {"key", "tls.key"}};

    ARRAY_FOREACH (entry, files, ELEMENTSOF(files)) {
        _cleanup_free_ char *path = xasprintf("%s/%s", donors->config->secrets, entry->file);
        _cleanup_free_ char *literal = sql_string(path);

        int r = sql_run(donors->recipient.sql, error, "SET GLOBAL clone_ssl_%s = %s", entry->option, literal);
        if (r < 0)
            return r;
    }
    return 0;
}

static char *donor_name(const Config *config, const Instance *donor) {
    const char *slash = strchr(config->cluster, '/');

    return xasprintf("%s-%d", slash ? slash + 1 : config->cluster, donor->member);
}

/* CLONE does not accept an IPv6 address, so a donor that has one is named by its pod's DNS name. */
static char *donor_host(const Config *config, const Instance *donor) {
    if (!strchr(donor->address, ':'))
        return xstrdup(donor->address);

    _cleanup_free_ char *name = donor_name(config, donor);
    return xasprintf("%s.%s", name, config->peers);
}

static int run_clone(const Donors *donors, const Instance *donor, Error *error) {
    Sql *sql = donors->recipient.sql;
    _cleanup_free_ char *key = NULL;
    char password[PASSWORD_SIZE];

    int r = secret_read(donors->config->secrets, "replication-key", &key, NULL, error);
    if (r < 0)
        return r;

    r = set_clone_certificate(donors, error);
    if (r < 0)
        return r;

    _cleanup_free_ char *name = donor_host(donors->config, donor);
    _cleanup_free_ char *endpoint = xasprintf("%s:%d", name, MYSQL_MEMBER_PORT);
    _cleanup_free_ char *allowed = sql_string(endpoint);
    r = sql_run(sql, error, "SET GLOBAL clone_valid_donor_list = %s", allowed);
    if (r < 0)
        return r;

    _cleanup_free_ char *host = sql_string(name), *target = sql_string(donors->target);
    accounts_member_password(key, donor->uuid, password);
    return sql_run(sql, error,
                   "CLONE INSTANCE FROM '" ACCOUNT_MEMBER
                   "'@%s:%d IDENTIFIED BY '%s' DATA DIRECTORY = %s REQUIRE SSL",
                   host, MYSQL_MEMBER_PORT, password, target);
}

static int clone_donor(Donors *donors, const Instance *donor, Manifest *manifest, Error *error) {
    _cleanup_(sql_freep) Sql *sql = NULL;
    _cleanup_server_position_ ServerPosition primary = {};

    log_info("Cloning member %d.", donor->member);
    int r = tree_remove(donors->target);
    if (r < 0)
        return r;

    r = instance_connect(donors->config, donor, TIMEOUT_USEC, &sql, error);
    if (r < 0)
        return r;

    r = read_settings(sql, manifest_settings, manifest->settings, error);
    if (r < 0)
        return r;

    r = start_recipient(donors, sql, manifest->settings, error);
    if (r < 0)
        return r;

    r = wait_for_catch_up(donors, sql, error);
    if (r < 0)
        return r;

    r = check_not_ahead(donors, sql, error);
    if (r < 0)
        return r;

    r = run_clone(donors, donor, error);
    if (r < 0)
        return r;

    /* A restore compares this time with the commit times in the archive, which are by the primary's clock.
     * On a standby they are by the upstream's, which is taken to agree with it. */
    manifest->time = read_primary_position(donors, &primary) >= 0 ? primary.time : clock_realtime();

    free(manifest->donor);
    manifest->donor = donor_name(donors->config, donor);
    return 0;
}

static void add_replicas(Donors *donors, bool ready) {
    const Discovery *discovery = donors->discovery;

    ARRAY_FOREACH (found, discovery->members, discovery->count) {
        int member = found->instance.member;

        if (found->ready == ready && member != discovery->record.primary.member &&
            discovery->record.members[member].membership == MEMBERSHIP_FULL)
            donors->instances[donors->count++] = found->instance;
    }
}

Donors *donors_new(const Config *config, const Discovery *discovery, const char *recipient_data,
                   const char *target) {
    Donors *donors = new0(Donors, 1);

    *donors = (Donors){config, discovery, recipient_data, target};
    add_replicas(donors, true);
    donors->instances[donors->count++] = discovery_primary(discovery);
    add_replicas(donors, false);
    return donors;
}

void donors_free(Donors *donors) {
    free(donors);
}

void donors_postpone(Donors *donors, const char *name) {
    for (size_t i = 0; i + 1 < donors->count; i++) {
        const Instance donor = donors->instances[i];
        _cleanup_free_ char *its_name = donor_name(donors->config, &donor);

        if (streq(its_name, name)) {
            donors->instances[i] = donors->instances[i + 1];
            donors->instances[i + 1] = donor;
        }
    }
}

const Instance *donors_clone_next(Donors *donors, Manifest *manifest, char ***failures) {
    const Instance *cloned = NULL;

    if (!manifest->settings)
        manifest->settings = json_new_object();

    while (donors->next < donors->count) {
        const Instance *donor = &donors->instances[donors->next++];
        _cleanup_error_ Error cause = {};

        int r = clone_donor(donors, donor, manifest, &cause);
        if (r >= 0) {
            cloned = donor;
            break;
        }

        char *message = xasprintf("member %d: %s", donor->member, error_message(&cause, r));
        log_warning("%s", message);
        strv_take(failures, message);
    }

    temporary_mysqld_done(&donors->recipient);
    (void) tree_remove(donors->recipient_data);
    return cloned;
}
