/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/server/reporter.h"

#include "lib/base/alloc.h"
#include "protocol/agent.h"

/* How often a report goes out when only its GTIDs have moved, outside an election. */
#define POSITION_PERIOD_USEC (500 * USEC_PER_MSEC)

/* A member stays ready for this long after it has stopped serving, which outlasts an election. Each change of
 * readiness costs kube-proxy a sync. It limits their rate, and would then be late in moving the Service. */
#define READY_GRACE_USEC (5 * USEC_PER_SEC)

struct Reporter {
    DaemonLinks *links;
    Report sent;
    usec_t sent_at; /* of the last report or heartbeat */
    usec_t fit_at;  /* when the member was last fit for clients */
};

Reporter *reporter_new(DaemonLinks *links) {
    Reporter *reporter = new0(Reporter, 1);

    reporter->links = links;
    return reporter;
}

void reporter_free(Reporter *reporter) {
    if (!reporter)
        return;

    report_done(&reporter->sent);
    free(reporter);
}

bool report_is_fit_for_clients(const Report *report) {
    if (!report->serving || report->failing)
        return false;
    return report->writable ||
           (report->has_acked_writes && !report->applier_failed && report->lag < LAG_LIMIT_USEC);
}

static bool report_is_due(const Reporter *reporter, usec_t now, const Report *report) {
    if (daemon_links_await_report(reporter->links))
        return true;
    if (report_equal(report, &reporter->sent))
        return false;
    return report_differs(report, &reporter->sent) || report->record.state != RECORD_SERVING ||
           time_since(now, reporter->sent_at) >= POSITION_PERIOD_USEC;
}

bool reporter_update(Reporter *reporter, usec_t now, Report *report) {
    if (report_is_fit_for_clients(report))
        reporter->fit_at = now;

    if (report_is_due(reporter, now, report)) {
        _cleanup_json_ Json *json = report_to_json(report);
        _cleanup_free_ char *line = json_format(json);

        daemon_links_send_report(reporter->links, line);
        report_done(&reporter->sent);
        reporter->sent = TAKE_STRUCT(*report);
        reporter->sent_at = now;
    } else if (time_since(now, reporter->sent_at) >= AGENT_HEARTBEAT_USEC) {
        daemon_links_send_heartbeat(reporter->links);
        reporter->sent_at = now;
    }

    return reporter->fit_at > 0 && time_since(now, reporter->fit_at) < READY_GRACE_USEC;
}

const Report *reporter_last_sent(const Reporter *reporter) {
    return &reporter->sent;
}
