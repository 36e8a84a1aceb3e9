/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/upstream/describe.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "topology/member/upstream.h"

#define RANGES_SHOWN_MAX 4

static char *describe_gtids(const GtidSet *set) {
    _cleanup_free_ char *text =
        gtid_set_format(&(GtidSet){set->ranges, MIN(set->count, (size_t) RANGES_SHOWN_MAX)});

    return xasprintf("%s%s", text, set->count > RANGES_SHOWN_MAX ? " and more" : "");
}

static char *describe_diverged(const Member *member) {
    _cleanup_gtid_set_ GtidSet lacking = {};

    upstream_lacks(member, &lacking);
    _cleanup_free_ char *gtids = describe_gtids(&lacking);
    return xasprintf(
        "this cluster has transactions that the source lacks (%s). It keeps them, and follows only "
        "once the source has them too",
        gtids);
}

/* The end of the purged set moves on with each purge, so only its beginning is named. */
static char *describe_purged(const Member *member) {
    _cleanup_gtid_set_ GtidSet purged = {};

    upstream_has_purged(member, &purged);
    GtidRange first = purged.ranges[0];
    first.last = first.first;

    _cleanup_free_ char *gtid = describe_gtids(&(GtidSet){&first, 1});
    return xasprintf(
        "the source has purged binlogs that this cluster needs, from %s on. The data here stays as it "
        "is. Name a server that still has them, or seed a new cluster",
        gtid);
}

static char *describe_failed(const Member *member, const ApplierFailure *applier, const Status *mysqld) {
    if (member->server.applier_failures == 0)
        return xasprintf("cannot receive from the source: %s",
                         mysqld->receiver_message ?: "it is tried again");
    if (!applier->gtid)
        return xstrdup(
            "the applier has stopped, and is being started again. The primary's log has the details");
    if (applier->account.refusal)
        return xasprintf("cannot apply the source's transaction %s, which is %s. It is not skipped: %s",
                         applier->gtid, applier->account.summary, applier->account.refusal);

    return xasprintf(
        "cannot apply the source's transaction %s (MySQL error %u). The primary's log has the details",
        applier->gtid, applier->error);
}

char *upstream_describe(const Member *member, const UpstreamStatus *check, const Status *mysqld,
                        const char *applier_blocker) {
    switch (upstream_state(member)) {
    case UPSTREAM_DIVERGED:
        return describe_diverged(member);
    case UPSTREAM_PURGED:
        return describe_purged(member);
    case UPSTREAM_FAILED:
        return describe_failed(member, &check->applier, mysqld);
    default:
        break;
    }

    if (check->failure)
        return xstrdup(check->failure);
    if (applier_blocker && check->lag >= LAG_LIMIT_USEC)
        return xasprintf("the applier waits for %s", applier_blocker);
    if (check->source && member->stored.record.standby == STANDBY_CHECKING)
        return xasprintf("the source is a replica of %s", check->source);
    return NULL;
}

char *upstream_describe_omissions(const MysqldObservation *mysqld, const char *events_doubt) {
    if (!mysqld->last_skipped)
        return xstrdup(events_doubt);

    return xasprintf("%s%sthe source's %s is skipped. The primary's log lists all such account statements",
                     strempty(events_doubt), events_doubt ? ". Also, " : "", mysqld->last_skipped);
}
