/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/replication/clone.h"

#include <inttypes.h>

#include "cmd/mysqlop-agent/mysqld/login.h"
#include "cmd/mysqlop-agent/replication/donor.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/server/paths.h"
#include "protocol/agent.h"

#define ER_CLONE_DISK_SPACE 3873
#define DONOR_IS_BUSY "Clone Donor Error: 3634 "
#define CANCEL_POLL_USEC (50 * USEC_PER_MSEC)

/* Replicas may fail as donors for a reason of their own, so one attempt in this many goes straight to the
 * source. */
#define ATTEMPTS_PER_SOURCE_ATTEMPT 3

typedef struct CloneJob {
    DonorChoice choice;
    char *cluster, *peer_domain;
    char password[PASSWORD_SIZE];

    int result;
    Error error;
} CloneJob;

struct Cloner {
    WorkerGroup *workers;
    const Identity *identity;
    Worker *worker; /* NULL unless a clone is running */
    CloneStatus status;
};

static char *donor_host(const CloneJob *job, const Donor *donor) {
    /* CLONE INSTANCE takes no IPv6 literal. */
    if (strchr(donor->address, ':'))
        return xasprintf("%s-%d.%s", job->cluster, donor->member, job->peer_domain);
    return xstrdup(donor->address);
}

static int job_clone_from(CloneJob *job, const Donor *donor) {
    _cleanup_(sql_freep) Sql *sql = NULL;
    _cleanup_free_ char *name = donor_host(job, donor);
    _cleanup_free_ char *endpoint = xasprintf("%s:%d", name, MYSQL_MEMBER_PORT);
    _cleanup_free_ char *allowed = sql_string(endpoint), *host = sql_string(name);
    _cleanup_free_ char *password = sql_string(donor->password);
    SqlLogin login = local_login(job->password);

    int r = sql_connect(&login, &sql, &job->error);
    if (r < 0)
        return r;

    r = sql_run(sql, &job->error, "SET GLOBAL clone_valid_donor_list = %s", allowed);
    if (r < 0)
        return r;

    /* Choosing the donor can take seconds, and the clone may have been cancelled meanwhile. */
    if (worker_is_abandoned())
        return 0;

    log_info("Cloning %s-%d.", job->cluster, donor->member);
    r = sql_run(sql, &job->error,
                "CLONE INSTANCE FROM '" ACCOUNT_MEMBER
                "'@%s:%d IDENTIFIED BY %s DATA DIRECTORY = '" PATH_CLONE "' REQUIRE SSL",
                host, MYSQL_MEMBER_PORT, password);
    if (r >= 0)
        return 0;
    if (strstr(job->error.message, DONOR_IS_BUSY))
        return error_set(&job->error, -EBUSY, "%s-%d is being cloned by another member or a backup",
                         job->cluster, donor->member);
    return sql_errno(sql) == ER_CLONE_DISK_SPACE ? -ENOSPC : r;
}

static void job_run(void *userdata) {
    CloneJob *job = userdata;
    const Donor *donor = NULL;

    job->result = donor_choose(&job->choice, &donor, &job->error);
    if (job->result >= 0)
        job->result = job_clone_from(job, donor);
}

static void job_destroy(void *userdata) {
    CloneJob *job = userdata;

    error_done(&job->error);
    record_done(&job->choice.record);
    free(job->choice.version);
    free(job->cluster);
    free(job->peer_domain);
    free(job);
}

static const WorkerType job_type = {sizeof(CloneJob), job_run, .destroy = job_destroy, .notifies = true};

Cloner *cloner_new(WorkerGroup *workers, const Identity *identity) {
    Cloner *cloner = new0(Cloner, 1);

    *cloner = (Cloner){.workers = workers, .identity = identity};
    return cloner;
}

void cloner_abandon(Cloner *cloner) {
    worker_free(TAKE_PTR(cloner->worker));
}

void cloner_reset(Cloner *cloner) {
    cloner_abandon(cloner);
    free(cloner->status.failure);
    cloner->status = (CloneStatus){};
}

void cloner_free(Cloner *cloner) {
    if (!cloner)
        return;

    cloner_reset(cloner);
    free(cloner);
}

const CloneStatus *cloner_status(const Cloner *cloner) {
    return &cloner->status;
}

static Donor donor_of(const Cloner *cloner, int member, const char *uuid,
                      const char address[static ADDRESS_SIZE]) {
    Donor donor = {.member = member};

    memcpy(donor.address, address, sizeof(donor.address));
    accounts_member_password(cloner->identity->replication_key, uuid, donor.password);
    return donor;
}

static void list_donors(const Cloner *cloner, const CloneRequest *request, DonorChoice *choice) {
    const Member *member = request->member;

    record_assign(&choice->record, &member->stored.record);
    choice->version = xstrdup(request->version);
    choice->source =
        donor_of(cloner, member_source(member)->member, request->source->uuid, request->source->address);

    if (choice->record.state != RECORD_SERVING ||
        cloner->status.failures % ATTEMPTS_PER_SOURCE_ATTEMPT == ATTEMPTS_PER_SOURCE_ATTEMPT - 1)
        return;

    /* A donor serves one clone at a time. So each member starts at another place in the list, and moves on by
     * one with each attempt. */
    size_t count = MIN(json_length(request->suggested_donors), MEMBERS_MAX);
    size_t start = (size_t) member->ordinal + request->attempts;
    for (size_t i = 0; i < count; i++) {
        Json *suggested = json_object_array_get_idx(request->suggested_donors, (start + i) % count);
        Instance instance = {};

        if (instance_from_json(suggested, &instance, NULL) >= 0 && instance.member != member->ordinal)
            choice->replicas[choice->n_replicas++] =
                donor_of(cloner, instance.member, instance.uuid, instance.address);
    }
}

int cloner_start(Cloner *cloner, const CloneRequest *request) {
    int r = worker_new(cloner->workers, &job_type, NULL, &cloner->worker);
    if (r < 0)
        return r;

    CloneJob *job = worker_job(cloner->worker);
    list_donors(cloner, request, &job->choice);
    job->cluster = xstrdup(cloner->identity->cluster);
    job->peer_domain = xstrdup(cloner->identity->peer_domain);
    memcpy(job->password, request->password, sizeof(job->password));
    worker_start(cloner->worker);
    return 0;
}

bool cloner_collect(Cloner *cloner, CloneState *ret) {
    CloneStatus *status = &cloner->status;

    CloneJob *job = worker_collect(cloner->worker);
    if (!job)
        return false;

    if (job->result >= 0) {
        log_info("The clone is complete.");
        free(TAKE_PTR(status->failure));
        status->failures = 0;
        *ret = CLONE_DONE;
    } else {
        error_wrap(&job->error, job->result, "cannot clone");
        if (text_replace(&status->failure, job->error.message))
            log_error("%s", status->failure);
        if (job->result != -EBUSY)
            status->failures++;
        *ret = job->result == -ENOSPC ? CLONE_NO_ROOM : CLONE_NONE;
    }

    worker_free(TAKE_PTR(cloner->worker));
    return true;
}

int clone_kill_statement(Sql *sql, Error *error) {
    for (;;) {
        _cleanup_rows_ SqlRows *rows = NULL;

        int r = sql_query(
            sql,
            "SELECT processlist_id AS id FROM performance_schema.threads WHERE processlist_user = "
            "'" ACCOUNT_AGENT "' AND processlist_info LIKE 'CLONE INSTANCE %' AND processlist_id > 0",
            &rows, error);
        if (r < 0 || !sql_rows_next(rows))
            return r;

        (void) sql_run(sql, NULL, "KILL %" PRIu64, sql_rows_get_number(rows, "id"));
        usleep(CANCEL_POLL_USEC);
    }
}
