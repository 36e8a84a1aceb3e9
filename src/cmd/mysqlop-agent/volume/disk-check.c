/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/volume/disk-check.h"

#include "cmd/mysqlop-agent/volume/volume.h"
#include "lib/base/alloc.h"

#define PERIOD_USEC USEC_PER_SEC

typedef struct DiskJob {
    bool test_write;
    int result;
} DiskJob;

struct DiskCheck {
    WorkerGroup *workers;
    Worker *worker;
    usec_t started_at;
    int result; /* of the last volume_examine() that has ended */
};

static void job_run(void *userdata) {
    DiskJob *job = userdata;

    job->result = volume_examine(job->test_write);
}

static void job_done(void *finished, void *userdata) {
    const DiskJob *job = finished;
    DiskCheck *check = userdata;

    check->result = job->result;
}

static const WorkerType job_type = {sizeof(DiskJob), job_run, job_done, free, .notifies = true};

DiskCheck *disk_check_new(WorkerGroup *workers) {
    DiskCheck *check = new0(DiskCheck, 1);

    check->workers = workers;
    return check;
}

void disk_check_free(DiskCheck *check) {
    if (!check)
        return;

    worker_free(check->worker);
    free(check);
}

int disk_check_update(DiskCheck *check, usec_t now, const Member *member) {
    if (check->result == -ESTALE)
        return -ESTALE;

    DiskJob *job = worker_ensure(check->workers, &job_type, check, &check->worker);
    if (!job || time_since(now, check->started_at) < PERIOD_USEC)
        return 0;

    /* Test writes wear out flash storage. So they are made only on a primary that could fail over, and on a
     * disk that has failed, to see whether it has recovered. */
    job->test_write =
        check->result < 0 || (member_is_primary(member) && record_voters(&member->stored.record));
    check->started_at = now;
    worker_start(check->worker);
    return 0;
}

DiskEvidence disk_check_evidence(const DiskCheck *check) {
    return (DiskEvidence){
        .busy_for = worker_busy_for(check->worker),
        .full = check->result > 0,
        .unwritable = check->result < 0,
    };
}
