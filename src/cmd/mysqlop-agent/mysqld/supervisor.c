/* SPDX-License-Identifier: Apache-2.0 */
/* The mysqld process: starting it, relaying its log, and noticing that it has ended. */

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "api/mysql/settings.h"
#include "cmd/mysqlop-agent/agent.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/server/paths.h"
#include "mysql/server/process.h"

#define STOP_USEC (35 * USEC_PER_SEC)
#define STUCK_USEC (30 * USEC_PER_SEC)
#define LINE_MAX_KEPT 4096U

static void scan_line(Agent *agent, const char *line) {
    _cleanup_free_ char *redacted = redact_error_line(&agent->supervisor.log_state, line);
    const char *shown = settings_log_values(agent->settings) ? line : redacted;

    if (shown) {
        _cleanup_free_ char *ended = xasprintf("%s\n", shown);

        log_write(ended, strlen(ended));
    }
    if (redacted && !agent->supervisor.first_error) /* which may go into the cluster's status */
        agent->supervisor.first_error = xstrdup(process_find_error(redacted));
}

static void scan_output(Agent *agent, const char *data, size_t size) {
    Supervisor *supervisor = &agent->supervisor;

    for (size_t i = 0; i < size; i++) {
        if (data[i] != '\n') {
            buffer_append(&supervisor->line, data + i, supervisor->line.size < LINE_MAX_KEPT);
            continue;
        }

        _cleanup_free_ char *line = buffer_steal(&supervisor->line);
        scan_line(agent, line);
    }
}

static bool relay_output(Agent *agent) {
    Supervisor *supervisor = &agent->supervisor;
    char data[4096];
    ssize_t n = read(sd_event_source_get_io_fd(supervisor->output), data, sizeof(data));

    if (n == 0)
        sd_event_source_set_enabled(supervisor->output, SD_EVENT_OFF);
    if (n <= 0)
        return false;

    scan_output(agent, data, (size_t) n);
    return true;
}

static int on_output(sd_event_source *source, int fd, uint32_t events, void *userdata) {
    relay_output(userdata);
    return 0;
}

int supervisor_start(Agent *agent, Error *error) {
    Supervisor *supervisor = &agent->supervisor;
    int fds[2];

    if (pipe2(fds, O_CLOEXEC) < 0)
        return errno_negative();
    _cleanup_close_ int reader = fds[0], writer = fds[1];

    fcntl(reader, F_SETFL, O_NONBLOCK);
    supervisor->output = sd_event_source_disable_unref(supervisor->output);
    int r = sd_event_add_io(agent->event, &supervisor->output, reader, EPOLLIN, on_output, agent);
    if (r < 0)
        return r;
    sd_event_source_set_priority(supervisor->output, SD_EVENT_PRIORITY_IMPORTANT);
    sd_event_source_set_io_fd_own(supervisor->output, true);
    (void) TAKE_FD(reader);

    supervisor->log_state = (ErrorLogState){};
    oom_watch_start(&supervisor->oom);
    r = process_spawn_preloaded(STRV("mysqld", "--defaults-file=" PATH_OPTIONS), AGENT_SIGNAL_GUARD, writer,
                                &supervisor->pid, error);
    if (r < 0)
        return r;

    free(TAKE_PTR(supervisor->first_error));
    server_done(&agent->member.server);
    agent->member.server.state = SERVER_STARTING;
    return 0;
}

/* Nothing is asked of a mysqld on its way out, just as of one that is starting. */
static void leave_service(Agent *agent) {
    agent->supervisor.stop_deadline = clock_monotonic() + STOP_USEC;
    agent->member.server.state = SERVER_STARTING;
}

void supervisor_stop(Agent *agent) {
    assert(!access_allows_commits(agent->member.server.access));

    if (agent->supervisor.pid > 0) {
        kill(agent->supervisor.pid, SIGTERM);
        leave_service(agent);
    }
}

/* It counts as running until it is reaped: a process with a thread in the disk driver may commit once more.
 */
void supervisor_kill(Agent *agent, const char *why) {
    if (agent->supervisor.pid == 0 || agent->supervisor.killed)
        return;

    log_warning("Killing mysqld: %s.", why);
    kill(agent->supervisor.pid, SIGKILL);
    agent->supervisor.killed = true;
}

static void note_exit(Agent *agent, int status) {
    Supervisor *supervisor = &agent->supervisor;
    Server *server = &agent->member.server;
    _cleanup_free_ char *end = oom_watch_describe_exit(&supervisor->oom, status);
    bool asked = supervisor->stop_deadline > 0 || supervisor->killed;

    supervisor->pid = 0; /* it is no longer ours to signal */
    while (relay_output(agent))
        continue;
    log_full(asked ? LOG_INFO : LOG_WARNING, "mysqld %s.", end);

    if (server->state == SERVER_STARTING && !asked) {
        free(supervisor->failure);
        supervisor->failure = xasprintf("mysqld does not start: %s", supervisor->first_error ?: end);
        steps_back_off(agent, STEP_START);
        if (supervisor->first_error)
            tuner_note_outcome(&agent->tuner, supervisor->failure);
    }

    /* What a clone has come to outlasts the process, unless it was still running. */
    Server stopped = {.clone = server->clone == CLONE_RUNNING ? CLONE_NONE : server->clone};
    memcpy(stopped.donor, server->donor, sizeof(stopped.donor));
    server_done(server);
    *server = stopped;

    supervisor->killed = false;
    supervisor->stop_deadline = 0;
    supervisor->stopped_at = clock_monotonic();

    monitor_done(&agent->monitor);
    chores_done(&agent->chores);
    cloner_done(&agent->cloner);
}

void supervisor_reap(Agent *agent) {
    int status;

    /* Workers wait for their own children. PID 1 also collects whatever has been orphaned. */
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | __WNOTHREAD)) > 0;)
        if (pid == agent->supervisor.pid)
            note_exit(agent, status);
}

void supervisor_update(Agent *agent) {
    Supervisor *supervisor = &agent->supervisor;

    if (supervisor->stop_deadline > 0 && agent->now >= supervisor->stop_deadline)
        supervisor_kill(agent, "it does not stop");
    if (monitor_unanswered_for(agent) >= MAX(STUCK_USEC, agent_patience(agent)))
        supervisor_kill(agent, "it does not answer");
}

void supervisor_done(Supervisor *supervisor) {
    sd_event_source_disable_unref(supervisor->output);
    buffer_done(&supervisor->line);
    free(supervisor->first_error);
    free(supervisor->failure);
}
