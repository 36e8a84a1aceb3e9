/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/upstream/access.h"

#include <unistd.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/server/paths.h"

#define FILE_SIZE_MAX ((size_t) 4 * 1024 * 1024)
#define RETRY_USEC (5 * USEC_PER_SEC)

typedef struct StoreJob {
    char *text; /* NULL to remove the file */
    int result;
} StoreJob;

struct UpstreamAccess {
    WorkerGroup *workers;
    Worker *worker; /* NULL while the file is as it should be */
    usec_t failed_at;
    char *text;
    char *stored; /* what the file has */
};

static void job_run(void *userdata) {
    StoreJob *job = userdata;

    if (job->text)
        job->result = file_write_atomic(PATH_UPSTREAM, job->text, strlen(job->text), 0600);
    else
        job->result = unlink(PATH_UPSTREAM) < 0 && errno != ENOENT ? errno_negative() : 0;
}

static void job_done(void *finished, void *userdata) {
    const StoreJob *job = finished;
    UpstreamAccess *access = userdata;

    if (job->result >= 0)
        text_replace(&access->stored, job->text);
    else if (access->failed_at == 0)
        log_warning("Cannot update " PATH_UPSTREAM ": %s", strerror(-job->result));
    access->failed_at = job->result < 0 ? clock_monotonic() : 0;
    worker_free(TAKE_PTR(access->worker));
}

static void job_destroy(void *userdata) {
    StoreJob *job = userdata;

    free(job->text);
    free(job);
}

static const WorkerType job_type = {sizeof(StoreJob), job_run, job_done, job_destroy};

UpstreamAccess *upstream_access_new(WorkerGroup *workers) {
    UpstreamAccess *access = new0(UpstreamAccess, 1);

    access->workers = workers;
    return access;
}

void upstream_access_free(UpstreamAccess *access) {
    if (!access)
        return;

    worker_free(access->worker);
    free(access->text);
    free(access->stored);
    free(access);
}

void upstream_access_load(UpstreamAccess *access) {
    int r = file_read(PATH_UPSTREAM, FILE_SIZE_MAX, &access->stored, NULL);
    if (r < 0 && r != -ENOENT)
        log_warning("Cannot read " PATH_UPSTREAM ": %s", strerror(-r));

    text_replace(&access->text, access->stored);
}

void upstream_access_offer(UpstreamAccess *access, Json *upstream) {
    if (!upstream)
        return;

    free(access->text);
    access->text = json_format(upstream);
}

void upstream_access_update(UpstreamAccess *access, usec_t now, const Member *member) {
    const Record *record = member_newest_record(member);

    if (record->epoch > 0 && record->standby == STANDBY_NONE)
        free(TAKE_PTR(access->text));

    bool needed = record_is_standby(record) && member_is(member, &record->primary);
    const char *wanted = needed ? access->text : NULL;
    if (streq(strempty(wanted), strempty(access->stored)) ||
        (access->failed_at > 0 && time_since(now, access->failed_at) < RETRY_USEC))
        return;

    StoreJob *job = worker_ensure(access->workers, &job_type, access, &access->worker);
    if (!job)
        return;

    text_replace(&job->text, wanted);
    worker_start(access->worker);
}

const char *upstream_access_text(const UpstreamAccess *access) {
    return access->text;
}
