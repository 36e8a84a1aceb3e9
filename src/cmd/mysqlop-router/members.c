/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-router/members.h"

#include "cmd/mysqlop-router/member-link.h"
#include "cmd/mysqlop-router/resolver.h"
#include "cmd/mysqlop-router/state-file.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define UPDATE_INTERVAL USEC_PER_SEC

/* The first applies while a member may have moved: there is no writer, or some address does not answer. */
#define LOOKUP_INTERVAL_SEARCHING USEC_PER_SEC
#define LOOKUP_INTERVAL (30 * USEC_PER_SEC)

struct Members {
    MembersOptions options;
    Notifier notifier;
    WorkerGroup workers;
    sd_event_source *timer;
    Resolver *resolver;
    StateFile *state_file;

    AddressBook book;
    MemberLink *links[ADDRESSES_MAX]; /* one for each used entry of the book */
    Routes routes;
};

static int on_timer(sd_event_source *source, uint64_t now, void *userdata);

static int members_schedule(Members *members, usec_t delay) {
    return timer_arm(members->workers.event, &members->timer, delay, on_timer, members);
}

static size_t members_observe(const Members *members, const MemberObservation *ret[static ADDRESSES_MAX]) {
    size_t count = 0;

    ARRAY_FOREACH (link, members->links, ADDRESSES_MAX)
        if (*link)
            ret[count++] = member_link_observation(*link);
    return count;
}

static void members_decide(Members *members) {
    const MemberObservation *observed[ADDRESSES_MAX];
    size_t count = members_observe(members, observed);

    members->routes = routes_decide(&members->routes.record, observed, count);
    notifier_call(&members->notifier);
}

static void on_announcement(void *userdata) {
    members_decide(userdata);
    members_schedule(userdata, 0);
}

static void on_lookup(void *userdata) {
    members_schedule(userdata, 0);
}

/* Returns whether a member may be missing. */
static bool members_update_book(Members *members) {
    const MemberObservation *observed[ADDRESSES_MAX];
    size_t count = members_observe(members, observed), live = 0;
    const KnownRecord *record = &members->routes.record;
    bool has_list = resolver_addresses(members->resolver);
    usec_t now = clock_monotonic();

    /* These come first, so that no list can push a live member out of a full book. */
    for (size_t i = 0; i < count; i++)
        if (observed[i]->contact == CONTACT_LIVE) {
            address_book_name(&members->book, observed[i]->address, now);
            live++;
        }

    STRV_FOREACH (address, resolver_addresses(members->resolver))
        address_book_name(&members->book, *address, now);
    if (!members->routes.writer)
        address_book_name(&members->book, record->primary.address, now);

    for (size_t i = 0; i < count; i++) {
        const Announcement *announcement = &observed[i]->announcement;

        if (observed[i]->contact != CONTACT_LIVE || !routes_cluster_admits(record, announcement))
            continue;
        JSON_ARRAY_FOREACH (address, announcement->addresses) {
            address_book_name(&members->book, json_as_string(address), now);
            has_list = true;
        }
    }

    if (has_list)
        address_book_forget_unnamed(&members->book, now);
    return live < count || !members->routes.writer;
}

/* Returns whether a link has been removed. */
static bool members_update_links(Members *members) {
    bool removed = false;

    for (size_t i = 0; i < ADDRESSES_MAX; i++) {
        const char *address = members->book.entries[i].address;
        MemberLink **link = &members->links[i];

        if (*link && !streq(member_link_observation(*link)->address, address)) {
            log_info("Forgetting the address %s.", member_link_observation(*link)->address);
            member_link_free(TAKE_PTR(*link));
            removed = true;
        }

        /* After a failure, the next update tries again. */
        if (!*link && !isempty(address))
            (void) member_link_new(members->workers.event, address, members->options.ca_file,
                                   (Notifier){on_announcement, members}, link);
    }
    return removed;
}

static int on_timer(sd_event_source *source, uint64_t now, void *userdata) {
    Members *members = userdata;
    bool searching = members_update_book(members);

    if (members_update_links(members))
        members_decide(members);
    resolver_refresh(members->resolver, searching ? LOOKUP_INTERVAL_SEARCHING : LOOKUP_INTERVAL);
    state_file_save(members->state_file, &members->routes.record, &members->book);
    return members_schedule(members, UPDATE_INTERVAL);
}

DEFINE_CLEANUP(Members *, members_free)

int members_new(sd_event *event, const MembersOptions *options, Notifier notifier, Members **ret) {
    _cleanup_(members_freep) Members *members = new0(Members, 1);

    members->options = *options;
    members->notifier = notifier;
    members->workers = (WorkerGroup){event, {on_lookup, members}};

    int r = resolver_new(&members->workers, options->name, &members->resolver);
    if (r < 0)
        return r;
    r = state_file_new(&members->workers, options->state_directory, &members->state_file);
    if (r < 0)
        return r;
    state_file_load(members->state_file, &members->routes.record, &members->book);

    r = members_schedule(members, 0);
    if (r < 0)
        return r;

    *ret = TAKE_PTR(members);
    return 0;
}

void members_free(Members *members) {
    if (!members)
        return;

    ARRAY_FOREACH (link, members->links, ADDRESSES_MAX)
        member_link_free(*link);
    state_file_free(members->state_file);
    resolver_free(members->resolver);
    sd_event_source_disable_unref(members->timer);
    free(members);
}

const Routes *members_routes(const Members *members) {
    return &members->routes;
}
