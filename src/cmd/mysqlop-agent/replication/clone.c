/* SPDX-License-Identifier: Apache-2.0 */
/* Copies a donor into a directory beside the data. That may take hours, so it is no step: the agent goes
 * on storing and obeying records meanwhile, and the old data stays until the copy is whole. */

#include <inttypes.h>

#include "cmd/mysqlop-agent/actions.h"
#include "cmd/mysqlop-agent/replication/donor.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/server/paths.h"

#define ER_CLONE_DISK_SPACE 3873
#define DONOR_IS_BUSY "Clone Donor Error: 3634 "
#define CANCEL_POLL_USEC (50 * USEC_PER_MSEC)

/* Should replicas fail as donors for a reason of their own, every so many tries go to the source. */
#define TRIES_PER_ROUND 3

typedef struct Copy {
    DonorChoice choice;
    char *cluster, *peer_domain;
    char password[PASSWORD_SIZE];

    int result;
    Error error;
} Copy;

static int copy_from(Copy *copy, const Donor *donor) {
    _cleanup_(sql_freep) Sql *sql = NULL;
    /* CLONE takes no IPv6 literal. */
    _cleanup_free_ char *name = strchr(donor->address, ':')
                                    ? xasprintf("%s-%d.%s", copy->cluster, donor->member, copy->peer_domain)
                                    : xstrdup(donor->address);
    _cleanup_free_ char *endpoint = xasprintf("%s:%d", name, MYSQL_MEMBER_PORT);
    _cleanup_free_ char *allowed = sql_string(endpoint), *host = sql_string(name);
    _cleanup_free_ char *password = sql_string(donor->password);
    SqlLogin login = local_login(copy->password);

    int r = sql_connect(&login, &sql, &copy->error);
    if (r >= 0)
        r = sql_run(sql, &copy->error, "SET GLOBAL clone_valid_donor_list = %s", allowed);
    if (r < 0 || worker_is_abandoned())
        return r;

    log_info("Cloning %s-%d.", copy->cluster, donor->member);
    r = sql_run(sql, &copy->error,
                "CLONE INSTANCE FROM '" ACCOUNT_MEMBER
                "'@%s:%d IDENTIFIED BY %s DATA DIRECTORY = '" PATH_CLONE "' REQUIRE SSL",
                host, MYSQL_MEMBER_PORT, password);
    if (r < 0 && strstr(copy->error.message, DONOR_IS_BUSY))
        return error_set(&copy->error, -EBUSY, "%s-%d is being cloned by another", copy->cluster,
                         donor->member);
    return r < 0 && sql_errno(sql) == ER_CLONE_DISK_SPACE ? -ENOSPC : r;
}

static void copy_run(void *job) {
    Copy *copy = job;
    const Donor *donor = NULL;

    copy->result = donor_choose(&copy->choice, &donor, &copy->error);
    if (copy->result >= 0)
        copy->result = copy_from(copy, donor);
}

static void copy_destroy(void *job) {
    Copy *copy = job;

    error_done(&copy->error);
    record_done(&copy->choice.record);
    free(copy->choice.version);
    free(copy->cluster);
    free(copy->peer_domain);
    free(copy);
}

static void copy_done(void *job, void *userdata) {
    Copy *copy = job;
    Agent *agent = userdata;
    int r = copy->result;

    agent->member.server.clone = r >= 0 ? CLONE_DONE : r == -ENOSPC ? CLONE_NO_ROOM : CLONE_NONE;
    if (r >= 0) {
        log_info("The clone is complete.");
        agent->steps.failures[STEP_CLONE] = agent->cloner.failures = 0;
    } else {
        error_wrap(&copy->error, r, "cannot clone");
        steps_back_off(agent, STEP_CLONE);
        agent->cloner.failures += r != -EBUSY;
    }
    if (text_replace(&agent->cloner.failure, r < 0 ? copy->error.message : NULL) && r < 0)
        log_error("%s", agent->cloner.failure);

    worker_free(TAKE_PTR(agent->cloner.worker));
    agent_update(agent);
}

static const WorkerType copy_type = {copy_run, copy_done, copy_destroy};

static Donor donor_of(const Agent *agent, int member, const char *uuid,
                      const char address[static ADDRESS_SIZE]) {
    Donor donor = {.member = member};

    memcpy(donor.address, address, sizeof(donor.address));
    accounts_member_password(agent->replication_key, uuid, donor.password);
    return donor;
}

/* A donor serves one clone at a time, so members start at different replicas, and move on with each try. */
static void choice_fill(DonorChoice *choice, const Agent *agent,
                        const ReplicationSource *replication_source) {
    const Member *member = &agent->member;
    size_t count = MIN(json_length(agent->donors), MEMBERS_MAX);
    size_t start = (size_t) member->ordinal + agent->steps.failures[STEP_CLONE];

    record_assign(&choice->record, &member->stored.record);
    choice->version = xstrdup(agent->monitor.version);
    choice->source =
        donor_of(agent, member_source(member)->member, replication_source->uuid, replication_source->address);
    if (choice->record.state != RECORD_SERVING ||
        agent->cloner.failures % TRIES_PER_ROUND == TRIES_PER_ROUND - 1)
        return;

    for (size_t i = 0; i < count; i++) {
        Instance instance = {};

        if (instance_from_json(json_object_array_get_idx(agent->donors, (start + i) % count), &instance,
                               NULL) >= 0 &&
            instance.member != member->ordinal)
            choice->replicas[choice->n_replicas++] =
                donor_of(agent, instance.member, instance.uuid, instance.address);
    }
}

int cloner_start(Agent *agent, const ReplicationSource *replication_source) {
    Member *member = &agent->member;
    Copy *copy = new0(Copy, 1);

    choice_fill(&copy->choice, agent, replication_source);
    copy->cluster = xstrdup(agent->cluster);
    copy->peer_domain = xstrdup(agent->peer_domain);
    memcpy(copy->password, agent->supervisor.password, sizeof(copy->password));

    int r = worker_new(agent->event, &copy_type, copy, agent, &agent->cloner.worker);
    if (r < 0)
        return r;

    member->server.clone = CLONE_RUNNING;
    memcpy(member->server.donor, replication_source->uuid, sizeof(member->server.donor));
    worker_start(agent->cloner.worker);
    return 0;
}

int cloner_cancel(Sql *sql, Error *error) {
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

void cloner_done(Cloner *cloner) {
    worker_free(cloner->worker);
    free(cloner->failure);
    *cloner = (Cloner){};
}
