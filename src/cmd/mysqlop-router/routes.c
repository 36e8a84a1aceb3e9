/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-router/routes.h"

#include "lib/base/text.h"

static bool same_instance(const Instance *instance, int member, const char *uuid) {
    return instance->member == member && streq(instance->uuid, uuid);
}

static bool is_of_cluster(const Announcement *announcement, const char *cluster) {
    return announcement->epoch > 0 && streq(announcement->cluster, cluster);
}

bool routes_cluster_admits(const KnownRecord *record, const Announcement *announcement) {
    return announcement->epoch == 0 || is_of_cluster(announcement, record->cluster);
}

/* Two points for each member of the cluster. An open primary gives one more, which breaks a tie. */
static unsigned cluster_score(const char *cluster, const MemberObservation *const *members, size_t count) {
    MemberSet set = 0;
    bool open = false;

    for (size_t i = 0; i < count; i++) {
        const Announcement *announcement = &members[i]->announcement;

        if (!is_of_cluster(announcement, cluster))
            continue;
        set |= MEMBER_BIT(announcement->member);
        open = open || (members[i]->contact == CONTACT_LIVE && announcement->takes_writers);
    }
    return 2 * member_count(set) + open;
}

/* The router keeps to its cluster until another leads by more than the members that have yet to answer could
 * change. So a foreign volume does not win by answering first. */
static const char *choose_cluster(const char *current, const MemberObservation *const *members,
                                  size_t count) {
    const char *best = current;
    unsigned best_score = cluster_score(current, members, count), runner_up = 0, pending = 0;

    for (size_t i = 0; i < count; i++) {
        const Announcement *announcement = &members[i]->announcement;

        pending += members[i]->contact == CONTACT_PENDING;
        if (announcement->epoch == 0 || streq(announcement->cluster, best))
            continue;

        unsigned score = cluster_score(announcement->cluster, members, count);
        runner_up = MAX(runner_up, MIN(score, best_score));
        if (score > best_score) {
            best = announcement->cluster;
            best_score = score;
        }
    }
    return best_score > runner_up + 2 * pending ? best : current;
}

static KnownRecord choose_record(const KnownRecord *obeyed, const MemberObservation *const *members,
                                 size_t count) {
    const char *cluster = choose_cluster(obeyed->cluster, members, count);
    KnownRecord record = streq(cluster, obeyed->cluster) ? *obeyed : (KnownRecord){};

    for (size_t i = 0; i < count; i++) {
        const Announcement *announcement = &members[i]->announcement;

        if (!is_of_cluster(announcement, cluster) || announcement->epoch <= record.epoch)
            continue;
        record = (KnownRecord){.epoch = announcement->epoch,
                               .state = announcement->state,
                               .election = announcement->election,
                               .primary = announcement->primary};
        memcpy(record.cluster, announcement->cluster, sizeof(record.cluster));
    }
    return record;
}

static bool is_writer(const KnownRecord *record, const Announcement *announcement) {
    return announcement->takes_writers && record->state == RECORD_SERVING &&
           same_instance(&record->primary, announcement->member, announcement->uuid);
}

/* A replica that has another primary in its record has been left behind. While there is no writer, one that
 * does not hear its source is as current as any. */
static bool is_reader(const Routes *routes, const Announcement *announcement) {
    const Instance *primary = &routes->record.primary;

    return announcement->takes_readers && announcement->member != primary->member &&
           same_instance(primary, announcement->primary.member, announcement->primary.uuid) &&
           !(announcement->source_silent && routes->writer);
}

static bool is_live_in(const KnownRecord *record, const MemberObservation *member) {
    return member->contact == CONTACT_LIVE && is_of_cluster(&member->announcement, record->cluster);
}

/* Of a member's addresses, the first is used. */
static void add_target(Routes *routes, MemberSet *set, const MemberObservation *member) {
    int ordinal = member->announcement.member;
    Instance *target = &routes->targets[ordinal];

    if (*set & MEMBER_BIT(ordinal))
        return;
    *set |= MEMBER_BIT(ordinal);
    target->member = ordinal;
    memcpy(target->uuid, member->announcement.uuid, sizeof(target->uuid));
    memcpy(target->address, member->address, sizeof(target->address));
}

Routes routes_decide(const KnownRecord *obeyed, const MemberObservation *const *members, size_t count) {
    Routes routes = {.record = choose_record(obeyed, members, count)};

    for (size_t i = 0; i < count; i++) {
        const Announcement *announcement = &members[i]->announcement;

        if (members[i]->contact == CONTACT_LIVE && routes_cluster_admits(&routes.record, announcement))
            routes.heard |= MEMBER_BIT(announcement->member);
        if (is_live_in(&routes.record, members[i]) && is_writer(&routes.record, announcement))
            add_target(&routes, &routes.writer, members[i]);
    }

    for (size_t i = 0; i < count; i++)
        if (is_live_in(&routes.record, members[i]) && is_reader(&routes, &members[i]->announcement))
            add_target(&routes, &routes.readers, members[i]);
    return routes;
}

bool routes_lead_to(const Routes *routes, Port port, const Instance *target) {
    MemberSet set = routes->writer | (port == PORT_READ ? routes->readers : 0);
    const Instance *now = &routes->targets[target->member];

    return (set & MEMBER_BIT(target->member)) && streq(now->uuid, target->uuid) &&
           streq(now->address, target->address);
}

Tenure routes_tenure(const Routes *routes, const Instance *primary) {
    const KnownRecord *record = &routes->record;
    bool planned = record->election == ELECTION_SWITCHOVER;

    if (!same_instance(&record->primary, primary->member, primary->uuid))
        return planned ? TENURE_HANDED_OVER : TENURE_DEPOSED;
    return record->state == RECORD_SERVING || planned ? TENURE_HOLDS : TENURE_DEPOSED;
}
