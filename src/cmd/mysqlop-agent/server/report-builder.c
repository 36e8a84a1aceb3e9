/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/server/report-builder.h"

#include "cmd/mysqlop-agent/upstream/describe.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "topology/member/role.h"
#include "topology/member/upstream.h"

#define CLONE_FAILURES_MAX 3

/* The lag and the backlog are rounded down to this, so that not every poll makes a new report. */
#define LAG_GRAIN_USEC (100 * USEC_PER_MSEC)

static const char *describe_fault(const ReportInput *input) {
    switch (input->fault) {
    case MEMBER_FAULT_VOLUME:
        return input->volume_failure;
    case MEMBER_FAULT_DISK_HUNG:
        return "the disk does not answer";
    case MEMBER_FAULT_DISK_FULL:
        return "the disk is full";
    case MEMBER_FAULT_DISK_UNWRITABLE:
        return "the disk cannot be written";
    case MEMBER_FAULT_SETTINGS:
        return input->settings_fault;
    case MEMBER_FAULT_START:
        return input->process->start_failure;
    case MEMBER_FAULT_UNRESPONSIVE:
        return input->mysqld->failure ?: "mysqld does not answer";
    case MEMBER_FAULT_STEP:
        return input->step_failure;
    case MEMBER_FAULT_NONE:
        break;
    }

    /* These are worth showing even before they make the member count as failing. */
    return input->step_failure ?: input->mysqld->failure;
}

static const char *describe_not_running(const Member *member) {
    if (member->stored.data == DATA_NONE)
        return step_to_string(STEP_INITIALIZE);
    if (member->server.state == MYSQLD_STOPPED && member->stored.opened > 0)
        return "mysqld is down until it is known whether it is still the primary";
    return member->server.state == MYSQLD_STOPPING ? "mysqld is stopping" : "mysqld is starting";
}

static const char *describe_primary(const Report *report) {
    if (record_is_standby(&report->record))
        return report->serving ? NULL : step_to_string(STEP_ALLOW_READS);
    if (report->starved)
        return "too few replicas acknowledge";
    if (!report->writable)
        return "waiting for its replicas before it accepts writes";
    return NULL;
}

static char *describe_replica(const ReportInput *input, const Report *report) {
    const Member *member = input->member;
    const Status *status = &input->mysqld->status;
    const char *clone_failure = input->clone->failure;

    if (member->server.clone == CLONE_RUNNING)
        return xasprintf("cloning, %u%% done", status->clone_percent / 10 * 10);
    if (!member_is_in_record(member))
        return xstrdup("waiting to join the cluster");
    if (member->stored.data != DATA_JOINED)
        return xstrdup(clone_failure ?: "empty, and waiting for a source to clone");
    if (member_is_leaving_upstream(member) && input->applier_blocker)
        return xasprintf("applying what it received from the source as the primary, and waits for %s",
                         input->applier_blocker);
    if (member_is_leaving_upstream(member))
        return xstrdup("applying what it received from the source as the primary");
    if (member_has_diverged(member))
        return xstrdup(clone_failure ?: "has diverged, and is waiting for a source to clone");
    if (report->applier_failed)
        return xasprintf("cannot apply what it has received (MySQL error %u)", status->applier_error);
    if (report->lag >= LAG_LIMIT_USEC && input->applier_blocker)
        return xasprintf("has fallen behind: its applier waits for %s", input->applier_blocker);
    if (report->lag >= LAG_LIMIT_USEC)
        return xstrdup("has fallen behind the primary");
    if (!member_source(member))
        return xstrdup("waiting for the election");
    if (report->source_silent)
        return xstrdup("does not hear the primary");
    if (!report->following && record_is_standby(&report->record) && member->failures.source_reachable &&
        role_is_ahead_of_source(member))
        return xstrdup(
            "has more of the source's transactions than the primary, and waits for that to catch up");
    if (!report->following && status->receiver_error > 0)
        return xasprintf("cannot receive (MySQL error %u)", status->receiver_error);
    if (!report->following)
        return xstrdup(clone_failure ?: "connecting to the primary");
    if (!report->has_acked_writes)
        return xstrdup("catching up");
    if (member->at_former_address)
        return xstrdup(
            "closed to readers for two minutes, since the primary's Service may still lead to its address");
    if (!report->serving)
        return xstrdup("closed to readers until clients have moved to the new primary");
    return NULL;
}

/* NULL for a member that is in order. */
static char *describe(const ReportInput *input, const Report *report) {
    const char *fault = describe_fault(input);

    if (fault)
        return xstrdup(fault);
    if (input->member->server.state != MYSQLD_RUNNING)
        return xstrdup(describe_not_running(input->member));
    if (member_is_primary(input->member))
        return xstrdup(describe_primary(report));
    return describe_replica(input, report);
}

void report_build(const ReportInput *input, Report *report) {
    const Member *member = input->member;
    const SettingsStatus *settings = input->settings;
    const WorkloadFindings *workload = input->workload;

    member_report(member, report);
    upstream_report(member, report);
    if (report->upstream != UPSTREAM_NONE) {
        _cleanup_free_ char *trouble =
            upstream_describe(member, input->upstream, &input->mysqld->status, input->applier_blocker);

        trouble = trouble ?: upstream_describe_omissions(input->mysqld, input->events_doubt);
        if (input->upstream->lag_is_known || report->upstream == UPSTREAM_FOLLOWING)
            report->upstream_lag = input->upstream->lag / LAG_GRAIN_USEC * LAG_GRAIN_USEC;
        report->upstream_message = trouble ? text_printable(trouble) : NULL;
    }

    /* This asks the leader to send its desired state again, which is pointless until the volume is open. */
    report->leader_unknown = !input->knows_leader && !input->volume_failure;

    report->announces = true;
    report->guarded = true;
    report->lag = input->mysqld->lag / LAG_GRAIN_USEC * LAG_GRAIN_USEC;
    report->backlog = input->backlog / LAG_GRAIN_USEC * LAG_GRAIN_USEC;
    report->needs_clone = member->server.state == MYSQLD_RUNNING && role_needs_clone(member);
    report->clone_fails =
        input->clone->failures >= CLONE_FAILURES_MAX && input->mysqld->status.clone_percent == 0;
    report->settings = settings->state;
    report->settings_digest = xstrdup(settings->digest);
    report->settings_refusal = settings->refusal ? text_printable(settings->refusal) : NULL;
    report->oom_killed_at = input->process->oom_killed_at;
    report->dns_domain = xstrdup(input->dns_domain);
    report->version = xstrdup(input->mysqld->version);

    report->init = input->init->state;
    report->init_message = xstrdup(input->init->message);

    report->long_write = workload->long_write ? text_printable(workload->long_write) : NULL;
    report->keyless_count = workload->keyless_count;
    report->keyless_tables = json_ref(workload->keyless_tables);

    _cleanup_free_ char *message = describe(input, report);
    report->message = message ? text_printable(message) : NULL;
}
