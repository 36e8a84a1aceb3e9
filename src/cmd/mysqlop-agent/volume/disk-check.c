/* SPDX-License-Identifier: Apache-2.0 */
/* Notices a volume that is full or hung. mysqld goes on sending heartbeats then, so no replica would. */

#include "cmd/mysqlop-agent/agent.h"
#include "cmd/mysqlop-agent/volume/volume.h"
#include "lib/base/alloc.h"

#define PERIOD_USEC USEC_PER_SEC

typedef struct Check {
    bool testing;
    int result;
} Check;

static void check_run(void *job) {
    Check *check = job;

    check->result = volume_examine(check->testing);
}

static void check_done(void *job, void *userdata) {
    const Check *check = job;
    Agent *agent = userdata;

    agent->disk.result = check->result;
    if (check->result == -ESTALE)
        agent_abort(agent, check->result, "the volume has been emptied");
}

static const WorkerType check_type = {check_run, check_done, free};

void disk_update(Agent *agent) {
    Disk *disk = &agent->disk;
    const Member *member = &agent->member;

    Check *check = agent_idle_job(agent, &check_type, sizeof(Check), &disk->worker);
    if (!check || agent_since(agent, disk->started_at) < PERIOD_USEC)
        return;

    /* Test writes wear flash, so they are made only where the answer could start a failover. */
    check->testing = disk->result < 0 || (member_leads(member) && record_voters(&member->stored.record));
    disk->started_at = agent->now;
    worker_start(disk->worker);
}

const char *disk_trouble(const Agent *agent) {
    usec_t storing = agent->steps.current == STEP_STORE_STATE ? worker_busy_for(agent->steps.worker) : 0;

    if (MAX(worker_busy_for(agent->disk.worker), storing) >= agent_patience(agent))
        return "the disk does not answer";
    if (agent->disk.result != 0)
        return agent->disk.result > 0 ? "the disk is full" : "the disk cannot be written";
    return NULL;
}
