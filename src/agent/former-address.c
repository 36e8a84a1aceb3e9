/* SPDX-License-Identifier: Apache-2.0 */
#include "agent/former-address.h"

#include "base/text.h"

/* The kernel's default, and some time for the Service to move. */
#define FORGOTTEN_USEC (125 * USEC_PER_SEC)

/* A mysqld that has crashed leaves a kernel that refuses connections, which is an answer. Its agent then gets
 * the very next record. Any other failover is about a primary that could not be reached. */
static bool was_found_unreachable(const FormerAddress *state, const Member *member) {
    const Record *stored = &member->memory.record, *offered = &member->offered;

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

void former_address_update(FormerAddress *state, Member *member, const char *address, bool has_daemon,
                           usec_t now) {
    const Memory *memory = &member->memory;
    const Holder *primary = &memory->record.primary;
    bool is_primary = memory->record.epoch > 0 && primary->member == member->ordinal;
    bool has_former = !isempty(memory->former_address);

    if (is_primary && streq(primary->address, address) && may_leave_unanswered(state, member, has_daemon))
        state->unanswered_at = now;
    member->left_unanswered = state->unanswered_at > 0 && now - state->unanswered_at < FORGOTTEN_USEC;

    if (!state->started || !has_former || (is_primary && member->left_unanswered))
        state->waiting_since = now;

    member->at_former_address = streq(memory->former_address, address);
    member->former_address_expired = now - state->waiting_since >= FORGOTTEN_USEC;
    member->wants_new_pod = member->at_former_address && !is_primary;

    state->seen_epoch = member->offered.epoch;
    state->started = true;
}
