/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/mysqld/supervisor.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "cmd/mysqlop-agent/mysqld/oom.h"
#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/random.h"
#include "lib/base/text.h"
#include "mysql/server/paths.h"
#include "mysql/server/process.h"
#include "mysql/server/redact.h"
#include "protocol/agent.h"

#define STOP_USEC (35 * USEC_PER_SEC)
#define LINE_MAX_KEPT 4096U

struct Supervisor {
    sd_event *event;
    MysqldProcess process;
    usec_t stop_deadline; /* in MYSQLD_STOPPING */
    OomWatch oom;

    /* mysqld's error log, which comes through a pipe. */
    sd_event_source *output;
    Buffer line;
    ErrorLogState log_state;
    bool log_values;
    char *first_error; /* of this run; always redacted, since it may go into the cluster's status */
};

Supervisor *supervisor_new(sd_event *event) {
    Supervisor *supervisor = new0(Supervisor, 1);

    supervisor->event = event;
    supervisor->process.stopped_at = clock_monotonic();
    return supervisor;
}

void supervisor_free(Supervisor *supervisor) {
    if (!supervisor)
        return;

    sd_event_source_disable_unref(supervisor->output);
    buffer_done(&supervisor->line);
    free(supervisor->first_error);
    free(supervisor->process.start_failure);
    free(supervisor);
}

const MysqldProcess *supervisor_process(const Supervisor *supervisor) {
    return &supervisor->process;
}

static void copy_line(Supervisor *supervisor, const char *line) {
    _cleanup_free_ char *redacted = redact_error_line(&supervisor->log_state, line);
    const char *shown = supervisor->log_values ? line : redacted;

    if (shown) {
        _cleanup_free_ char *ended = xasprintf("%s\n", shown);

        log_write(ended, strlen(ended));
    }
    if (redacted && !supervisor->first_error)
        supervisor->first_error = xstrdup(process_find_error(redacted));
}

/* Returns false if there was nothing to read. */
static bool copy_output(Supervisor *supervisor) {
    char data[4096];
    ssize_t n = read(sd_event_source_get_io_fd(supervisor->output), data, sizeof(data));

    if (n == 0)
        sd_event_source_set_enabled(supervisor->output, SD_EVENT_OFF);
    if (n <= 0)
        return false;

    for (ssize_t i = 0; i < n; i++) {
        if (data[i] == '\n') {
            _cleanup_free_ char *line = buffer_steal(&supervisor->line);

            copy_line(supervisor, line);
        } else if (supervisor->line.size < LINE_MAX_KEPT)
            buffer_append(&supervisor->line, data + i, 1);
    }
    return true;
}

static int on_output(sd_event_source *source, int fd, uint32_t events, void *userdata) {
    copy_output(userdata);
    return 0;
}

void supervisor_renew_password(Supervisor *supervisor) {
    _cleanup_free_ char *password = random_hex(PASSWORD_SIZE / 2);

    memcpy(supervisor->process.password, password, PASSWORD_SIZE);
}

int supervisor_start(Supervisor *supervisor, Error *error) {
    int fds[2];

    if (pipe2(fds, O_CLOEXEC) < 0)
        return errno_negative();
    _cleanup_close_ int reader = fds[0], writer = fds[1];

    fcntl(reader, F_SETFL, O_NONBLOCK);
    supervisor->output = sd_event_source_disable_unref(supervisor->output);
    int r = sd_event_add_io(supervisor->event, &supervisor->output, reader, EPOLLIN, on_output, supervisor);
    if (r < 0)
        return r;
    sd_event_source_set_priority(supervisor->output, SD_EVENT_PRIORITY_IMPORTANT);
    sd_event_source_set_io_fd_own(supervisor->output, true);
    (void) TAKE_FD(reader);

    supervisor->log_state = (ErrorLogState){};
    oom_watch_start(&supervisor->oom);
    r = process_spawn_preloaded(STRV("mysqld", "--defaults-file=" PATH_OPTIONS), AGENT_MYSQLD_PRELOAD, writer,
                                &supervisor->process.pid, error);
    if (r < 0)
        return r;

    free(TAKE_PTR(supervisor->first_error));
    supervisor->process.state = MYSQLD_STARTING;
    return 0;
}

void supervisor_note_running(Supervisor *supervisor) {
    /* mysqld has executed this file, which holds passwords. */
    unlink(PATH_INIT_SQL);

    supervisor->process.state = MYSQLD_RUNNING;
    free(TAKE_PTR(supervisor->process.start_failure));
}

void supervisor_stop(Supervisor *supervisor) {
    MysqldProcess *process = &supervisor->process;

    if (process->state == MYSQLD_STOPPED)
        return;

    kill(process->pid, SIGTERM);
    process->state = MYSQLD_STOPPING;
    supervisor->stop_deadline = clock_monotonic() + STOP_USEC;
}

void supervisor_kill(Supervisor *supervisor, const char *why) {
    MysqldProcess *process = &supervisor->process;

    if (process->state == MYSQLD_STOPPED || process->killed)
        return;

    log_warning("Killing mysqld: %s.", why);
    kill(process->pid, SIGKILL);
    process->killed = true;
}

static MysqldExit note_exit(Supervisor *supervisor, int status) {
    MysqldProcess *process = &supervisor->process;
    _cleanup_free_ char *end = oom_watch_describe_exit(&supervisor->oom, status);
    bool signalled = process->state == MYSQLD_STOPPING || process->killed;
    bool start_failed = process->state == MYSQLD_STARTING && !signalled;

    process->state = MYSQLD_STOPPED;
    process->pid = 0;
    process->killed = false;
    process->stopped_at = clock_monotonic();
    process->oom_killed_at = supervisor->oom.killed_at;

    /* The reason for a failed start may still be in the pipe. */
    while (copy_output(supervisor))
        continue;
    log_full(signalled ? LOG_INFO : LOG_WARNING, "mysqld %s.", end);

    if (!start_failed)
        return MYSQLD_EXIT_ENDED;

    free(process->start_failure);
    process->start_failure = xasprintf("mysqld does not start: %s", supervisor->first_error ?: end);
    return supervisor->first_error ? MYSQLD_EXIT_START_REFUSED : MYSQLD_EXIT_START_CRASHED;
}

MysqldExit supervisor_reap(Supervisor *supervisor) {
    MysqldExit how = MYSQLD_EXIT_NONE;
    int status;

    /* As PID 1 the agent also reaps orphans. __WNOTHREAD leaves the children of workers to those workers. */
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | __WNOTHREAD)) > 0;)
        if (pid == supervisor->process.pid)
            how = note_exit(supervisor, status);
    return how;
}

void supervisor_update(Supervisor *supervisor, usec_t now, bool log_values) {
    supervisor->log_values = log_values;
    if (supervisor->process.state == MYSQLD_STOPPING && now >= supervisor->stop_deadline)
        supervisor_kill(supervisor, "it does not stop");
}
