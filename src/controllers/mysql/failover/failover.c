/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/failover/failover.h"

#include "controllers/mysql/failover/agent-link.h"
#include "controllers/mysql/failover/record-store.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "topology/election/describe.h"
#include "topology/election/harmless.h"

/* How long the old primary is waited for after a cold start, counted from when the first mysqld runs. */
#define RESUME_GRACE (30 * USEC_PER_SEC)

typedef struct MemberLink {
    AgentLink *link;

    /* Of the pod, as last observed. */
    char *pod_uid;
    char *pod_version;

    /* The last pod that was replaced to get a new address, until the member has connected at another. */
    char *replaced_uid;
    char *replaced_address;
} MemberLink;

struct Failover {
    ResourceHandle *handle;
    StepTrigger *trigger;
    HttpClient *client;
    RecordStore *store;
    MemberLink members[MEMBERS_MAX];
    usec_t resume_until; /* USEC_INFINITY until a mysqld runs again, and 0 once the primary takes writes */
    usec_t decided_at;
    usec_t ill_placed_since; /* 0 while this daemon does not lead */
    FailoverState state;
};

Failover *failover_new(ResourceHandle *handle, StepTrigger *trigger, void (*on_stored)(void *userdata),
                       void *userdata) {
    Failover *failover = new0(Failover, 1);

    failover->handle = handle;
    failover->trigger = trigger;
    failover->store = record_store_new(handle, trigger, on_stored, userdata);
    failover->state.record = record_store_record(failover->store);
    return failover;
}

void failover_free(Failover *failover) {
    if (!failover)
        return;

    ARRAY_FOREACH (member, failover->members, MEMBERS_MAX) {
        agent_link_free(member->link);
        free(member->pod_uid);
        free(member->pod_version);
        free(member->replaced_uid);
        free(member->replaced_address);
    }
    record_store_free(failover->store);
    decision_done(&failover->state.decision);
    free(failover);
}

const FailoverState *failover_state(const Failover *failover) {
    return &failover->state;
}

void failover_observe_record(Failover *failover, Json *object) {
    record_store_observe(failover->store, object);
    failover->state.record_error = record_store_error(failover->store);
}

static void on_link_change(bool affects_status, void *userdata) {
    Failover *failover = userdata;

    step_trigger_urgent(failover->trigger);
    if (affects_status)
        resource_handle_enqueue(failover->handle);
}

static void open_link(Failover *failover, int m, const char *address) {
    AgentLink *link = agent_link_new(&(AgentLinkOptions){
        .event = step_trigger_event(failover->trigger),
        .client = failover->client,
        .handle = failover->handle,
        .member = m,
        .address = address,
        .on_change = on_link_change,
        .userdata = failover,
    });

    failover->members[m].link = link;
    failover->state.contacts[m] = agent_link_contact(link);
}

static void close_link(Failover *failover, int m) {
    agent_link_free(TAKE_PTR(failover->members[m].link));
    failover->state.contacts[m] = NULL;
}

void failover_set_client(Failover *failover, HttpClient *client, bool keep_links) {
    failover->client = client;

    MEMBER_FOREACH (m, MEMBERS_ALL) {
        if (failover->members[m].link && client && keep_links)
            agent_link_set_client(failover->members[m].link, client);
        else
            close_link(failover, m);
    }
}

/* An agent outlives a pod that was deleted by force, and may still take writes. So its link is kept for as
 * long as it is connected, or until the next pod has an address. */
static bool link_is_obsolete(const FailoverState *state, int m, const PodFacts *pod) {
    const Contact *contact = failover_contact(state, m);

    if (!pod->address)
        return !contact->connected;
    return (state->orphaned & MEMBER_BIT(m)) || !streq(pod->address, contact->address);
}

static void observe_pod(Failover *failover, int m, const PodFacts *pod) {
    MemberLink *member = &failover->members[m];
    FailoverState *state = &failover->state;
    bool pod_changed = text_replace(&member->pod_version, pod->resource_version);
    bool pod_replaced = text_replace(&member->pod_uid, pod->uid);

    if (pod_replaced && member->link)
        state->orphaned |= MEMBER_BIT(m);
    if (link_is_obsolete(state, m, pod)) {
        close_link(failover, m);
        state->orphaned &= ~MEMBER_BIT(m);
    }

    if (member->link && pod_changed)
        agent_link_retry_now(member->link);
    else if (!member->link && pod->address && failover->client)
        open_link(failover, m, pod->address);
}

static bool all_links_tried(const Failover *failover) {
    if (!resource_handle_synced(failover->handle, &kind_pod) ||
        !resource_handle_synced(failover->handle, &kind_secret))
        return false;

    MEMBER_FOREACH (m, MEMBERS_ALL) {
        const Contact *contact = failover->state.contacts[m];

        if (contact && !contact->connected && !contact->error)
            return false;
    }
    return true;
}

void failover_observe_pods(Failover *failover, const PodFacts pods[static MEMBERS_MAX]) {
    FailoverState *state = &failover->state;

    state->leaving = 0;
    MEMBER_FOREACH (m, MEMBERS_ALL) {
        observe_pod(failover, m, &pods[m]);
        if (pods[m].deleted || pods[m].cordoned)
            state->leaving |= MEMBER_BIT(m);
    }
    state->leaving |= state->orphaned;

    if (!state->links_tried && all_links_tried(failover)) {
        state->links_tried = true;
        resource_handle_enqueue(failover->handle);
    }
}

/* Some network plugins give a StatefulSet's pod the same address every time. */
static bool member_keeps_address(const MemberLink *member, const Contact *contact) {
    return streq(member->replaced_address, contact->address) && !streq(member->replaced_uid, member->pod_uid);
}

static void member_track_address(MemberLink *member, const Contact *contact, bool to_be_replaced) {
    if (to_be_replaced) {
        text_replace(&member->replaced_uid, member->pod_uid);
        text_replace(&member->replaced_address, contact->address);
    } else if (contact->connected && !streq(member->replaced_address, contact->address))
        text_replace(&member->replaced_address, NULL);
}

bool failover_prepare_input(Failover *failover, const ClusterConfig *config,
                            const PodFacts pods[static MEMBERS_MAX], bool stopped, DecisionInput *ret) {
    FailoverState *state = &failover->state;

    if (config->spec.replicas == 0 || state->record_error ||
        !resource_handle_synced(failover->handle, &kind_claim) ||
        !resource_handle_synced(failover->handle, &kind_pod)) {
        state->decided = false;
        return false;
    }

    *ret = (DecisionInput){
        .name = resource_handle_name(failover->handle),
        .record = state->record,
        .record_age = record_store_age(failover->store),
        .generation = config->for_agents.generation,
        .size = config->spec.replicas,
        .durability = config->spec.durability,
        .failover_enabled = config->spec.failover_enabled,
        .failover_timeout = config->spec.failover_timeout,
        .switchover_wait = config->spec.switchover_wait,
        .paused = config->paused || stopped,
        .has_upstream = config->has_source,
    };

    MEMBER_FOREACH (m, MEMBERS_ALL) {
        const Contact *contact = failover_contact(state, m);

        ret->members[m] = (MemberObservation){
            .report = failover_report(state, m),
            .address = contact->address,
            .claimed = pods[m].has_volume,
            .sidecar_unready = pods[m].sidecar_unready,
            .leaving = state->leaving & MEMBER_BIT(m),
            .keeps_address = member_keeps_address(&failover->members[m], contact),
        };
        if (pods[m].ill_placed)
            ret->ill_placed |= MEMBER_BIT(m);
    }
    return true;
}

/* After a stop, or over retained volumes, all members start at once. The primary must not be failed over
 * merely for being the last of them. Returns whether it is still being waited for. */
static bool update_resuming(Failover *failover, bool stopped) {
    const Record *record = failover->state.record;
    usec_t now = clock_monotonic();

    MEMBER_FOREACH (m, MEMBERS_ALL) {
        const Report *report = failover_report(&failover->state, m);
        if (!report)
            continue;

        if (m == record->primary.member && (report_leads(report) || report->failing))
            failover->resume_until = 0;
        else if (report->server == SERVER_RUNNING)
            failover->resume_until = MIN(failover->resume_until, now + RESUME_GRACE);
    }
    if (stopped || record->epoch == 0)
        failover->resume_until = USEC_INFINITY;

    if (now >= failover->resume_until)
        return false;
    if (failover->resume_until != USEC_INFINITY)
        step_trigger_after(failover->trigger, failover->resume_until - now);
    return true;
}

/* Adds up for how long the decisions have put a switchover off for long writes. */
static usec_t update_waited_for_writes(Failover *failover) {
    const FailoverState *state = &failover->state;
    usec_t now = clock_monotonic(), passed = now - failover->decided_at;

    failover->decided_at = now;
    if (state->decision.switchover == SWITCHOVER_NONE)
        return 0;
    return state->input.waited_for_writes +
           (state->decision.switchover == SWITCHOVER_AWAITS_WRITE ? passed : 0);
}

/* Only time as the leader counts. While the API server is down, every other daemon seems to have gone. */
static usec_t update_ill_placed_for(Failover *failover, MemberSet ill_placed) {
    usec_t now = clock_monotonic();

    if (!runtime_leads(resource_handle_runtime(failover->handle))) {
        failover->ill_placed_since = 0;
        return 0;
    }
    if (failover->ill_placed_since == 0 || ill_placed != failover->state.input.ill_placed)
        failover->ill_placed_since = now;
    return now - failover->ill_placed_since;
}

void failover_decide(Failover *failover, const DecisionInput *input, bool stopped) {
    FailoverState *state = &failover->state;
    usec_t waited_for_writes = update_waited_for_writes(failover);
    usec_t ill_placed_for = update_ill_placed_for(failover, input->ill_placed);

    state->input = *input;
    state->input.waited_for_writes = waited_for_writes;
    state->input.ill_placed_for = ill_placed_for;
    state->input.resuming = update_resuming(failover, stopped);

    decision_done(&state->decision);
    state->decision = (Decision){};
    topology_decide(&state->input, &state->decision);
    state->decided = true;
    step_trigger_after(failover->trigger, state->decision.recheck);

    MEMBER_FOREACH (m, MEMBERS_ALL)
        member_track_address(&failover->members[m], failover_contact(state, m),
                             state->decision.new_pods & MEMBER_BIT(m));
}

bool failover_is_storing(const Failover *failover) {
    return record_store_is_busy(failover->store);
}

static void send_to_all(Failover *failover, const char *text) {
    ARRAY_FOREACH (member, failover->members, MEMBERS_MAX)
        if (member->link)
            agent_link_set_desired_state(member->link, text, failover->state.record->epoch);
}

static Json *member_addresses(const FailoverState *state) {
    Json *addresses = json_new_array();

    MEMBER_FOREACH (m, MEMBERS_ALL)
        if (state->contacts[m])
            json_append(addresses, json_string(state->contacts[m]->address));
    return addresses;
}

static bool all_are_guarded(const FailoverState *state) {
    MEMBER_FOREACH (m, MEMBERS_ALL) {
        const Report *report = failover_report(state, m);

        if (report ? !report->guarded : state->record->members[m].membership != MEMBERSHIP_NONE)
            return false;
    }
    return true;
}

void failover_send(Failover *failover, const DesiredState *partial, MemberSet damaged) {
    const FailoverState *state = &failover->state;
    _cleanup_json_ Json *donors = topology_donors(&state->input, damaged);
    _cleanup_json_ Json *addresses = member_addresses(state);
    _cleanup_gtid_set_ GtidSet harmless = {}, harmless_to_log = {};

    harmless_known_to_any(&state->input, &harmless);
    harmless_known_to_all(&state->input, &harmless_to_log);

    /* Agents get only the stored record. One that is merely decided may still lose its compare-and-swap. */
    DesiredState desired = *partial; /* borrows */
    desired.record = *state->record;
    desired.guarded = all_are_guarded(state);
    desired.donors = donors;
    desired.addresses = addresses;
    desired.awaited = state->decision.awaited;
    desired.harmless = harmless;
    desired.harmless_to_log = harmless_to_log;

    _cleanup_json_ Json *json = desired_state_to_json(&desired);
    _cleanup_free_ char *text = json_format(json);
    send_to_all(failover, text);
}

void failover_stop_sending(Failover *failover) {
    send_to_all(failover, NULL);
}

void failover_store_record(Failover *failover) {
    const FailoverState *state = &failover->state;
    const Site *site = &runtime_operator_info(resource_handle_runtime(failover->handle))->site;

    /* The first primary is chosen by where the members run. A step follows once that has been read. */
    if (state->decision.record.election == ELECTION_BOOTSTRAP && state->record->epoch == 0 &&
        site->state == SITE_PENDING)
        return;

    if (state->decision.record.epoch > 0 && state->links_tried)
        record_store_write(failover->store, &state->decision.record, state->decision.change);
}
