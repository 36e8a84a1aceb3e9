/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/member/former-address.h"

#include "lib/base/text.h"

/* The default of nf_conntrack_tcp_timeout_syn_sent, and some time for the Service to move. */
#define CONNTRACK_USEC (125 * USEC_PER_SEC)

static bool mysqld_runs(const Member *member) {
    return member->server.state == MYSQLD_RUNNING && !member->server.dying;
}

static void note_crash(FormerAddress *state, const Member *member) {
    if (mysqld_runs(member))
        state->crashed = false;
    else if (state->mysqld_was_well && member->offered.epoch <= member->stored.record.epoch)
        state->crashed = true;
    state->mysqld_was_well = mysqld_runs(member) && !member->failures.failing;
}

/* Whether the offered record shows that this primary was replaced because it could not be reached. That is
 * any failover but one after a crash of mysqld, when the node's kernel refuses connections, which is an
 * answer. If mysqld is down and the agent did not see it crash beforehand, missed records show that the agent
 * was out of touch. */
static bool was_found_unreachable(const FormerAddress *state, const Member *member) {
    const Record *stored = &member->stored.record, *offered = &member->offered;

    if (offered->epoch <= stored->epoch || state->seen_epoch > stored->epoch ||
        stored->state != RECORD_SERVING)
        return false;
    if (offered->state == RECORD_SERVING && offered->primary.member == member->ordinal)
        return false;
    if (offered->election == ELECTION_SWITCHOVER)
        return false;
    return mysqld_runs(member) || (!state->crashed && offered->epoch > stored->epoch + 1);
}

static bool may_leave_unanswered(const FormerAddress *state, const Member *member, bool has_daemon) {
    /* The agent has only just started, so the node may have been off. */
    if (!state->started)
        return true;

    bool cut_off = member->server.state == MYSQLD_RUNNING ? member->failures.isolated : !has_daemon;
    return cut_off || was_found_unreachable(state, member);
}

/* An entry that expires implausibly late was written before the clock was set back, and is ignored. */
static bool is_closed(const PersistentState *stored, const char *address, usec_t now) {
    ARRAY_FOREACH (entry, stored->closed, CLOSED_ADDRESSES_MAX)
        if (streq(entry->address, address) && entry->until > now && entry->until <= now + 2 * CONNTRACK_USEC)
            return true;
    return false;
}

/* A standby's former primary may have transactions that no other member has, and a cutover does not wait for
 * a pod that is gone. */
static bool cutover_may_need(const Member *member) {
    Standby standby = member->stored.record.standby;

    return member_is_leaving_upstream(member) || standby == STANDBY_CHECKING || standby == STANDBY_LEAVING;
}

void former_address_update(FormerAddress *state, Member *member, const char *address, bool has_daemon,
                           usec_t now) {
    const PersistentState *stored = &member->stored;
    const Instance *primary = &stored->record.primary;
    bool is_primary = stored->record.epoch > 0 && primary->member == member->ordinal;

    note_crash(state, member);

    /* The address to close is the record's, to which the Service sent the clients. After a reboot this pod
     * may have another address, and a later pod of this member may get the record's again. */
    if (is_primary && may_leave_unanswered(state, member, has_daemon)) {
        memcpy(member->unanswered.address, primary->address, sizeof(primary->address));
        state->unanswered_at = now;
    }

    bool remembered = state->unanswered_at > 0 && now < state->unanswered_at + CONNTRACK_USEC;
    member->unanswered.until = remembered ? now + CONNTRACK_USEC : 0;
    member->at_former_address = is_closed(stored, address, now);

    /* While the Service may still lead here, this pod refuses the clients, who try again at once. If it were
     * gone, they would get no answer, and wait. */
    member->wants_new_pod =
        member->at_former_address && !is_primary && !member->in_demotion_grace && !cutover_may_need(member);

    state->seen_epoch = member->offered.epoch;
    state->started = true;
}
