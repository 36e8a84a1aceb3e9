/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/mysqld/slow-log.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/quantity.h"
#include "mysql/server/paths.h"
#include "mysql/server/redact.h"

#define PERIOD_USEC (500 * USEC_PER_MSEC)
#define BACKLOG_MAX (8 * MIB)
#define STALL_MSEC 500

/* The redaction checks that each entry's timestamp is plausible. It allows this much, since mysqld reads the
 * clock before it waits to write an entry, and since the clock may be stepped. */
#define CLOCK_SLACK_USEC (5 * USEC_PER_MINUTE)

typedef struct CopyJob {
    bool with_values;
    uint64_t position; /* up to which the file has been copied */
    usec_t drained_at; /* on the real-time clock; everything after `position` was written later than this */
} CopyJob;

struct SlowLog {
    WorkerGroup *workers;
    Worker *worker;
    usec_t started_at;
};

static void read_piece(int fd, uint64_t start, uint64_t end, Buffer *piece) {
    char data[16 * KIB];

    for (ssize_t n; start < end; start += (uint64_t) n) {
        n = pread(fd, data, MIN(end - start, sizeof(data)), (off_t) start);
        if (n <= 0)
            return;
        buffer_append(piece, data, (size_t) n);
    }
}

/* Drops the text if the container's log is stalled, since the file would go on growing in the pod's memory
 * during a wait. A pipe that polls as writable takes PIPE_BUF bytes without blocking. */
static void write_or_drop(const Buffer *text) {
    struct pollfd output = {.fd = STDOUT_FILENO, .events = POLLOUT};

    for (size_t done = 0; done < text->size; done += PIPE_BUF)
        if (poll(&output, 1, STALL_MSEC) <= 0 ||
            fd_write_all(STDOUT_FILENO, text->data + done, MIN(text->size - done, (size_t) PIPE_BUF)) < 0) {
            log_warning("The log is stalled: leaving out %zu bytes of slow queries.", text->size - done);
            return;
        }
}

/* Returns how many bytes of the piece have been dealt with. The rest is an entry that is not complete yet. */
static size_t copy_out(const CopyJob *job, const Buffer *piece) {
    const TimeSpan written = {job->drained_at - MIN(job->drained_at, CLOCK_SLACK_USEC),
                              clock_realtime() + CLOCK_SLACK_USEC};
    _cleanup_buffer_ Buffer redacted = {};

    size_t used = job->with_values ? piece->size : redact_slow_log(piece, written, &redacted);

    write_or_drop(job->with_values ? piece : &redacted);
    return used;
}

static void job_run(void *userdata) {
    CopyJob *job = userdata;
    _cleanup_close_ int fd = open(PATH_SLOW_LOG, O_RDWR | O_CLOEXEC);
    _cleanup_buffer_ Buffer piece = {};
    usec_t now = clock_realtime();
    struct stat st;

    if (fd < 0 || fstat(fd, &st) < 0 || (uint64_t) st.st_size == job->position) {
        job->drained_at = now;
        return;
    }

    uint64_t end = (uint64_t) st.st_size, start = end < job->position ? 0 : job->position;
    if (end - start > BACKLOG_MAX) {
        log_warning("Leaving out %" PRIu64 " bytes of the slow query log.", end - start - BACKLOG_MAX);
        start = end - BACKLOG_MAX;
    }

    read_piece(fd, start, end, &piece);
    job->position = start + copy_out(job, &piece);
    if (job->position == end)
        job->drained_at = now;
    (void) fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, (off_t) job->position);
}

static const WorkerType job_type = {sizeof(CopyJob), job_run, .destroy = free};

SlowLog *slow_log_new(WorkerGroup *workers) {
    SlowLog *slow_log = new0(SlowLog, 1);

    /* The file outlasts the container, and what an earlier agent has punched out of it reads as zeros. */
    unlink(PATH_SLOW_LOG);
    slow_log->workers = workers;
    return slow_log;
}

void slow_log_free(SlowLog *slow_log) {
    if (!slow_log)
        return;

    worker_free(slow_log->worker);
    free(slow_log);
}

void slow_log_update(SlowLog *slow_log, usec_t now, bool with_values) {
    CopyJob *job = worker_ensure(slow_log->workers, &job_type, NULL, &slow_log->worker);
    if (!job || now - slow_log->started_at < PERIOD_USEC)
        return;

    slow_log->started_at = now;
    job->with_values = with_values;
    worker_start(slow_log->worker);
}
