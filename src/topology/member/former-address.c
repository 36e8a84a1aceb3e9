/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/member/former-address.h"

#include "lib/base/text.h"

/* The kernel's default, and some time for the Service to move. */
#define FORGOTTEN_USEC (125 * USEC_PER_SEC)

/* A mysqld that has crashed leaves a kernel that refuses connections, which is an answer. Its agent then gets
 * the very next record. Any other failover is about a primary that could not be reached. */
static bool was_found_unreachable(const FormerAddress *state, const Member *member) {
    const Record *stored = &member->stored.record, *offered = &member->offered;

    if (offered->epoch <= stored->epoch || state->seen_epoch > stored->epoch ||
        stored->state != RECORD_SERVING)
        return false;
    if (offered->state == RECORD_SERVING && offered->primary.member == member->ordinal)
        return false;
    if (offered->election == ELECTION_SWITCHOVER)
        return false;
    return member->server.state == SERVER_RUNNING || offered->epoch > stored->epoch + 1;
}

static bool may_leave_unanswered(const FormerAddress *state, const Member *member, bool has_daemon) {
    if (!state->started) /* the node may have been off */
        return true;
    if (member->server.state == SERVER_RUNNING ? member->isolated : !has_daemon)
        return true;
    return was_found_unreachable(state, member);
}

/* An entry that ends too late is from before the clock was set back. */
static bool is_closed(const PersistentState *stored, const char *address, usec_t now) {
    ARRAY_FOREACH (entry, stored->closed, CLOSED_ADDRESSES_MAX)
        if (streq(entry->address, address) && entry->until > now && entry->until <= now + 2 * FORGOTTEN_USEC)
            return true;
    return false;
}

void former_address_update(FormerAddress *state, Member *member, const char *address, bool has_daemon,
                           usec_t now) {
    const PersistentState *stored = &member->stored;
    const Instance *primary = &stored->record.primary;
    bool is_primary = stored->record.epoch > 0 && primary->member == member->ordinal;

    /* After a reboot the pod may have another address than the record, and its successor that one again. */
    if (is_primary && may_leave_unanswered(state, member, has_daemon)) {
        memcpy(member->unanswered.address, primary->address, sizeof(primary->address));
        state->unanswered_at = now;
    }

    bool remembered = state->unanswered_at > 0 && now < state->unanswered_at + FORGOTTEN_USEC;
    member->unanswered.until = remembered ? now + FORGOTTEN_USEC : 0;
    member->at_former_address = is_closed(stored, address, now);
    member->wants_new_pod = member->at_former_address && !is_primary;

    state->seen_epoch = member->offered.epoch;
    state->started = true;
}
