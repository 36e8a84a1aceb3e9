/* SPDX-License-Identifier: Apache-2.0 */
/* Copies the slow query log to standard output, without the values in its statements unless the settings ask
 * for them. mysqld writes it only to a regular file, which is in memory here, so what has been copied is
 * punched out of it. */

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>

#include "api/mysql/settings.h"
#include "cmd/mysqlop-agent/agent.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/quantity.h"
#include "mysql/server/paths.h"
#include "mysql/server/redact.h"

#define PERIOD_USEC (500 * USEC_PER_MSEC)
#define BACKLOG_MAX (8 * MIB)
#define STALL_MSEC 500

/* mysqld reads the clock before it gets its turn to write an entry, and the clock may be stepped. */
#define CLOCK_SLACK_USEC (5 * USEC_PER_MINUTE)

typedef struct Relay {
    uint64_t position;
    usec_t started_at;
    usec_t drained_at; /* on the real-time clock: all that is after the position was written later */
    bool with_values;
} Relay;

static void read_piece(int fd, uint64_t start, uint64_t end, Buffer *piece) {
    char data[16 * KIB];

    for (ssize_t n; start < end; start += (uint64_t) n) {
        n = pread(fd, data, MIN(end - start, sizeof(data)), (off_t) start);
        if (n <= 0)
            return;
        buffer_append(piece, data, (size_t) n);
    }
}

/* While this waited for a stalled container log, the file would grow in the pod's memory. A pipe that polls
 * as writable takes PIPE_BUF bytes without blocking. */
static void write_or_drop(const Buffer *text) {
    struct pollfd output = {.fd = STDOUT_FILENO, .events = POLLOUT};

    for (size_t done = 0; done < text->size; done += PIPE_BUF)
        if (poll(&output, 1, STALL_MSEC) <= 0 ||
            fd_write_all(STDOUT_FILENO, text->data + done, MIN(text->size - done, (size_t) PIPE_BUF)) < 0) {
            log_warning("The log is stalled: leaving out %zu bytes of slow queries.", text->size - done);
            return;
        }
}

/* Returns how many bytes of the piece it is done with. */
static size_t copy_out(const Relay *relay, const Buffer *piece) {
    const TimeSpan written = {relay->drained_at - MIN(relay->drained_at, CLOCK_SLACK_USEC),
                              clock_realtime() + CLOCK_SLACK_USEC};
    _cleanup_buffer_ Buffer redacted = {};

    size_t used = relay->with_values ? piece->size : redact_slow_log(piece, written, &redacted);

    write_or_drop(relay->with_values ? piece : &redacted);
    return used;
}

static void relay_run(void *job) {
    Relay *relay = job;
    _cleanup_close_ int fd = open(PATH_SLOW_LOG, O_RDWR | O_CLOEXEC);
    _cleanup_buffer_ Buffer piece = {};
    usec_t now = clock_realtime();
    struct stat st;

    if (fd < 0 || fstat(fd, &st) < 0 || (uint64_t) st.st_size == relay->position) {
        relay->drained_at = now;
        return;
    }

    uint64_t end = (uint64_t) st.st_size, start = end < relay->position ? 0 : relay->position;
    if (end - start > BACKLOG_MAX) {
        log_warning("Leaving out %" PRIu64 " bytes of the slow query log.", end - start - BACKLOG_MAX);
        start = end - BACKLOG_MAX;
    }

    read_piece(fd, start, end, &piece);
    relay->position = start + copy_out(relay, &piece);
    if (relay->position == end)
        relay->drained_at = now;
    (void) fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, (off_t) relay->position);
}

static void relay_done(void *job, void *userdata) {
}

static const WorkerType relay_type = {relay_run, relay_done, free};

void slow_log_update(Agent *agent) {
    /* The file outlasts the container, and what an earlier agent has copied reads as zeros. */
    if (!agent->slow_log)
        unlink(PATH_SLOW_LOG);

    Relay *relay = agent_idle_job(agent, &relay_type, sizeof(Relay), &agent->slow_log);
    if (!relay || agent_since(agent, relay->started_at) < PERIOD_USEC)
        return;

    relay->started_at = agent->now;
    relay->with_values = settings_log_values(agent->settings);
    worker_start(agent->slow_log);
}
