/* SPDX-License-Identifier: Apache-2.0 */
/* Puts the Report together, says in words what the member is at, and decides when the daemon hears of it. */

#include "cmd/mysqlop-agent/agent.h"
#include "cmd/mysqlop-agent/replication/readers.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "protocol/agent.h"
#include "topology/member/role.h"

/* How often a report goes out when only its GTIDs have moved, outside an election. */
#define POSITION_PERIOD_USEC (500 * USEC_PER_MSEC)
#define STEP_FAILURES_TOLERATED 3

/* Readiness rides out an election: each change of it costs kube-proxy a sync, and those are rationed. */
#define READY_GRACE_USEC (5 * USEC_PER_SEC)

/* What makes the member unfit to be the primary, or NULL. */
static const char *find_fault(const Agent *agent) {
    const Steps *steps = &agent->steps;

    if (agent->volume_failure)
        return agent->volume_failure;
    if (disk_trouble(agent))
        return disk_trouble(agent);
    if (!agent->settings && (agent->tuner.refusal || agent->tuner.failure))
        return agent->tuner.refusal ?: agent->tuner.failure;
    if (agent->supervisor.failure)
        return agent->supervisor.failure;
    if (monitor_unanswered_for(agent) >= agent_patience(agent))
        return agent->monitor.failure ?: "mysqld does not answer";
    return steps->failures[steps->failed] >= STEP_FAILURES_TOLERATED ? steps->failure : NULL;
}

static const char *describe_stopped(const Agent *agent) {
    const Member *member = &agent->member;

    if (member->stored.data == DATA_NONE)
        return step_to_string(STEP_INITIALIZE);
    if (member->server.state == SERVER_STOPPED && member->stored.opened > 0)
        return "mysqld is down until it is known whether it is still the primary";
    return agent->supervisor.stop_deadline > 0 ? "mysqld is stopping" : "mysqld is starting";
}

static const char *describe_primary(const Report *report) {
    if (report->starved)
        return "too few replicas acknowledge";
    return report->writable ? NULL : "waiting for its replicas before it opens";
}

static char *describe_replica(const Agent *agent, const Report *report) {
    const Member *member = &agent->member;
    const Status *status = &agent->monitor.status;

    if (member->server.clone == CLONE_RUNNING)
        return xasprintf("cloning, %u%% done", status->clone_percent / 10 * 10);
    if (!member_is_in_record(member))
        return xstrdup("waiting to join the cluster");
    if (member->stored.data != DATA_JOINED)
        return xstrdup(agent->cloner.failure ?: "empty, and waiting for a source to clone");
    if (member_has_diverged(member))
        return xstrdup(agent->cloner.failure ?: "has diverged, and is waiting for a source to clone");
    if (report->broken)
        return xasprintf("cannot apply what it has received (MySQL error %u)", status->applier_error);
    if (report->lag >= LAG_LIMIT_USEC && readers_blocker(agent->readers))
        return xasprintf("has fallen behind: its applier waits for %s", readers_blocker(agent->readers));
    if (report->lag >= LAG_LIMIT_USEC)
        return xstrdup("has fallen behind the primary");
    if (!member_source(member))
        return xstrdup("waiting for the election");
    if (report->silent)
        return xstrdup("does not hear the primary");
    if (!report->following)
        return status->receiver_error > 0
                   ? xasprintf("cannot receive (MySQL error %u)", status->receiver_error)
                   : xstrdup(agent->cloner.failure ?: "connecting to the primary");
    if (!report->has_acked_writes)
        return xstrdup("catching up");
    if (member->at_former_address)
        return xstrdup(
            "closed to readers for two minutes, since the primary's Service may still lead to its address");
    return xstrdup(report->serving ? NULL : "closed to readers until clients have moved to the new primary");
}

static char *describe(const Agent *agent, const Report *report) {
    const char *trouble = find_fault(agent) ?: agent->steps.failure ?: agent->monitor.failure;

    if (trouble)
        return xstrdup(trouble);
    if (report->server != SERVER_RUNNING)
        return xstrdup(describe_stopped(agent));
    return member_leads(&agent->member) ? xstrdup(describe_primary(report)) : describe_replica(agent, report);
}

static void report_fill(Agent *agent, Report *report) {
    member_report(&agent->member, report);
    report->leader_unknown = !agent->listener.ordered && !agent->volume_failure;
    report->failing = find_fault(agent);
    report->starved = monitor_is_starved(agent);
    report->lag = agent->monitor.lag / (100 * USEC_PER_MSEC) * (100 * USEC_PER_MSEC);
    report->needs_clone = report->server == SERVER_RUNNING && role_needs_clone(&agent->member);
    report->clone_fails =
        agent->cloner.failures >= STEP_FAILURES_TOLERATED && agent->monitor.status.clone_percent == 0;
    report->settings = agent->tuner.state;
    report->settings_digest = xstrdup(agent->tuner.answered);
    report->settings_refusal = agent->tuner.refusal ? text_printable(agent->tuner.refusal) : NULL;
    report->oom_killed_at = agent->supervisor.oom.killed_at;
    report->version = xstrdup(agent->monitor.version);

    _cleanup_free_ char *message = describe(agent, report);
    report->message = message ? text_printable(message) : NULL;
}

static bool is_fit_for_clients(const Report *report) {
    return report->serving && !report->failing &&
           (report->writable ||
            (report->has_acked_writes && !report->broken && report->lag < LAG_LIMIT_USEC));
}

static bool report_is_due(const Agent *agent, const Report *report) {
    const Listener *listener = &agent->listener;

    if (report_equal(report, &listener->sent))
        return false;
    return report_differs(report, &listener->sent) || report->record.state != RECORD_SERVING ||
           agent_since(agent, listener->sent_at) >= POSITION_PERIOD_USEC;
}

void reporter_update(Agent *agent) {
    Listener *listener = &agent->listener;
    _cleanup_report_ Report report = {};

    report_fill(agent, &report);
    if (is_fit_for_clients(&report))
        listener->ready_at = agent->now;

    if (listener->unheard || report_is_due(agent, &report)) {
        _cleanup_json_ Json *json = report_to_json(&report);
        _cleanup_free_ char *line = json_format(json);

        listener_send(listener, line);
        listener->unheard = false;
        report_done(&listener->sent);
        listener->sent = TAKE_STRUCT(report);
        listener->sent_at = agent->now;
    } else if (agent_since(agent, listener->sent_at) >= AGENT_HEARTBEAT_USEC) {
        listener_send(listener, "");
        listener->sent_at = agent->now;
    }
}

bool reporter_is_ready(const Agent *agent) {
    return agent->listener.ready_at > 0 && agent_since(agent, agent->listener.ready_at) < READY_GRACE_USEC;
}
