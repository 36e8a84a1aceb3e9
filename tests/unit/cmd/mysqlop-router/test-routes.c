/* SPDX-License-Identifier: Apache-2.0 */
#include <stdio.h>

#include "cmd/mysqlop-router/balancer.h"
#include "cmd/mysqlop-router/routes.h"
#include "lib/base/text.h"
#include "unit/unit.h"

#define NOW USEC_PER_HOUR

static MemberObservation members[5];
static size_t count;
static Routes routes;

static Instance instance(int member) {
    Instance result = {.member = member};

    snprintf(result.uuid, sizeof(result.uuid), "a%d", member);
    snprintf(result.address, sizeof(result.address), "10.0.0.%d", member);
    return result;
}

/* The member hears of a record, and takes the role that it gives. */
static Announcement *tell(int m, uint64_t epoch, RecordState state, Election election, int primary) {
    Instance self = instance(m);

    members[m] = (MemberObservation){
        .contact = CONTACT_LIVE,
        .announcement = {epoch, "c1", state, election, instance(primary), m,
                         .takes_writers = m == primary && state == RECORD_SERVING,
                         .takes_readers = m != primary},
    };
    memcpy(members[m].address, self.address, sizeof(self.address));
    memcpy(members[m].announcement.uuid, self.uuid, sizeof(self.uuid));
    return &members[m].announcement;
}

static void make_foreign(int m) {
    memcpy(tell(m, 1000, RECORD_SERVING, ELECTION_BOOTSTRAP, m)->cluster, "f0", sizeof("f0"));
}

static void decide(void) {
    const MemberObservation *observed[ELEMENTSOF(members)];

    for (size_t i = 0; i < count; i++)
        observed[i] = &members[i];
    routes = routes_decide(&routes.record, observed, count);
}

#define assert_routes(expected_writer, expected_readers)     \
    do {                                                     \
        decide();                                            \
        ck_assert_uint_eq(routes.writer, expected_writer);   \
        ck_assert_uint_eq(routes.readers, expected_readers); \
    } while (0)

static Tenure tenure(int member) {
    Instance primary = instance(member);

    return routes_tenure(&routes, &primary);
}

static void start(size_t size) {
    count = size;
    routes = (Routes){};
    for (int m = 0; m < (int) size; m++)
        tell(m, 5, RECORD_SERVING, ELECTION_FAILOVER, 0);
}

START_TEST(an_epoch_about_something_else_changes_nothing) {
    start(3);
    assert_routes(0b001, 0b110);
    tell(1, 6, RECORD_SERVING, ELECTION_FAILOVER, 0);
    assert_routes(0b001, 0b110);
    ck_assert_uint_eq(routes.record.epoch, 6);
    ck_assert_int_eq(tenure(0), TENURE_HOLDS);
    ck_assert_str_eq(routes.targets[0].address, "10.0.0.0");
}
END_TEST

START_TEST(writers_need_the_word_of_the_very_instance) {
    start(3);
    members[0].announcement.takes_writers = false;
    assert_routes(0, 0b110);

    tell(0, 5, RECORD_SERVING, ELECTION_FAILOVER, 0)->uuid[0] = 'b';
    assert_routes(0, 0b110);

    tell(0, 5, RECORD_SERVING, ELECTION_FAILOVER, 0);
    members[0].contact = CONTACT_LOST;
    assert_routes(0, 0b110);
    ck_assert_int_eq(tenure(0), TENURE_HOLDS);
}
END_TEST

START_TEST(one_members_word_deposes_the_primary_for_good) {
    static const Election unplanned[] = {ELECTION_FAILOVER, ELECTION_FORCED};

    start(3);
    tell(2, 6, RECORD_FENCING, unplanned[_i], 0);
    assert_routes(0, 0b110);
    ck_assert_int_eq(tenure(0), TENURE_DEPOSED);

    count = 2;
    assert_routes(0, 0b010);
    ck_assert_int_eq(tenure(0), TENURE_DEPOSED);

    tell(1, 8, RECORD_SERVING, unplanned[_i], 1);
    assert_routes(0b010, 0);
    ck_assert_int_eq(tenure(0), TENURE_DEPOSED);
    ck_assert_int_eq(tenure(1), TENURE_HOLDS);
}
END_TEST

START_TEST(a_switchover_holds_writers_and_then_hands_over) {
    start(3);
    tell(1, 6, RECORD_FENCING, ELECTION_SWITCHOVER, 0);
    assert_routes(0, 0b110);
    ck_assert_int_eq(tenure(0), TENURE_HOLDS);

    /* Member 2 is left behind, and member 0 still believes that it is the primary. */
    tell(1, 8, RECORD_SERVING, ELECTION_SWITCHOVER, 1);
    assert_routes(0b010, 0);
    ck_assert_int_eq(tenure(0), TENURE_HANDED_OVER);

    tell(2, 8, RECORD_SERVING, ELECTION_SWITCHOVER, 1);
    assert_routes(0b010, 0b100);
}
END_TEST

START_TEST(a_silent_source_matters_only_beside_a_writer) {
    start(3);
    members[1].announcement.source_silent = true;
    assert_routes(0b001, 0b100);
    members[0].contact = CONTACT_LOST;
    assert_routes(0, 0b110);
}
END_TEST

START_TEST(a_foreign_volume_does_not_win_by_answering_first) {
    start(3);
    members[0] = members[1] = (MemberObservation){};
    make_foreign(2);
    assert_routes(0, 0);
    ck_assert_uint_eq(routes.heard, 0);

    tell(0, 5, RECORD_SERVING, ELECTION_FAILOVER, 0);
    tell(1, 5, RECORD_SERVING, ELECTION_FAILOVER, 0);
    assert_routes(0b001, 0b010);

    members[0].contact = members[1].contact = CONTACT_LOST;
    assert_routes(0, 0);
    ck_assert_uint_eq(routes.record.epoch, 5);
}
END_TEST

START_TEST(the_majority_replaces_a_cluster_with_a_higher_epoch) {
    start(2);
    members[0] = (MemberObservation){.contact = CONTACT_LOST};
    make_foreign(1);
    members[1].announcement.takes_writers = false;
    assert_routes(0, 0);
    ck_assert_uint_eq(routes.record.epoch, 1000);

    /* The open primary breaks the tie. */
    tell(0, 5, RECORD_SERVING, ELECTION_FAILOVER, 0);
    assert_routes(0b001, 0);
}
END_TEST

START_TEST(a_member_with_two_addresses_counts_once) {
    start(5);
    make_foreign(2);
    members[3] = members[4] = members[2];
    assert_routes(0b001, 0b010);
}
END_TEST

START_TEST(readers_go_to_the_lightest_sound_replica) {
    Balancer balancer = {};

    start(3);
    decide();
    ck_assert_int_eq(balancer_choose(&balancer, &routes, PORT_READ, NOW), 1);
    ck_assert_int_eq(balancer_choose(&balancer, &routes, PORT_READ, NOW), 2);
    balancer.loads[1].connections = 1;
    ck_assert_int_eq(balancer_choose(&balancer, &routes, PORT_READ, NOW), 2);

    balancer.loads[2].failed_at = NOW;
    ck_assert_int_eq(balancer_choose(&balancer, &routes, PORT_READ, NOW), 1);
    balancer.loads[1].attempts = ATTEMPTS_MAX;
    ck_assert_int_eq(balancer_choose(&balancer, &routes, PORT_READ, NOW), MEMBER_NONE);
    balancer.loads[1].failed_at = NOW;
    ck_assert_int_eq(balancer_choose(&balancer, &routes, PORT_READ, NOW), 0);
    ck_assert_int_eq(balancer_choose(&balancer, &routes, PORT_READ, NOW + AVOID_USEC), 2);

    balancer.loads[0].failed_at = NOW;
    ck_assert_int_eq(balancer_choose(&balancer, &routes, PORT_WRITE, NOW), MEMBER_NONE);
    ck_assert_int_eq(balancer_choose(&balancer, &routes, PORT_WRITE, NOW + RETRY_USEC), 0);
}
END_TEST

#define HISTORY_LENGTH 40

static int draw(unsigned *seed, int limit) {
    return rand_r(seed) % limit;
}

/* Any sequence of records in which the primary changes only at the end of an election. */
static void make_history(unsigned *seed, KnownRecord history[static HISTORY_LENGTH]) {
    history[1] = (KnownRecord){.epoch = 1, .primary = instance(0)};

    for (size_t e = 2; e < HISTORY_LENGTH; e++) {
        KnownRecord *next = &history[e];

        *next = history[e - 1];
        next->epoch = e;
        if (next->state == RECORD_SYNCING) {
            next->state = RECORD_SERVING;
            next->primary = instance(draw(seed, 4));
        } else if (next->state == RECORD_FENCING) {
            next->state = RECORD_SYNCING;
        } else if (draw(seed, 2)) {
            next->state = RECORD_FENCING;
            next->election = (Election) (ELECTION_FAILOVER + draw(seed, 3));
        }
    }
}

static void tell_record(int m, const KnownRecord *record) {
    tell(m, record->epoch, record->state, record->election, record->primary.member);
}

static void check_routes(const KnownRecord *newest) {
    int primary = newest->primary.member;
    bool open = newest->state == RECORD_SERVING && members[primary].contact == CONTACT_LIVE &&
                members[primary].announcement.takes_writers;

    ck_assert(routes.record.epoch == newest->epoch && routes.writer == (open ? MEMBER_BIT(primary) : 0));
    ck_assert(!open || tenure(primary) == TENURE_HOLDS);
    ck_assert(tenure((primary + 1) % 4) != TENURE_HOLDS &&
              !((routes.readers | routes.heard) & MEMBER_BIT(4)));

    MEMBER_FOREACH (m, routes.readers) {
        const Announcement *said = &members[m].announcement;

        ck_assert(members[m].contact == CONTACT_LIVE && said->takes_readers && m != primary &&
                  said->primary.member == primary && !(open && said->source_silent));
        ck_assert(routes_lead_to(&routes, PORT_READ, &routes.targets[m]) &&
                  !routes_lead_to(&routes, PORT_WRITE, &routes.targets[m]));
    }
}

/* Four members hear the records late, lose them, and come and go. The fifth has a foreign volume. */
START_TEST(random_histories_keep_the_rules) {
    KnownRecord history[HISTORY_LENGTH];
    unsigned seed = (unsigned) _i, writers = 0;
    int newest = 1;

    make_history(&seed, history);
    start(5);
    for (int m = 0; m < 4; m++)
        tell_record(m, &history[1]);
    make_foreign(4);

    for (int step = 0; step < 1000; step++) {
        int m = draw(&seed, 4),
            epoch = newest + (draw(&seed, 25) == 0) - (draw(&seed, 3) == 0) * draw(&seed, 5);
        Announcement *said = &members[m].announcement;

        epoch = MIN(MAX(epoch, 1), HISTORY_LENGTH - 1);
        if (draw(&seed, 5) == 0) {
            members[m].contact = CONTACT_LOST;
        } else {
            tell_record(m, &history[epoch]);
            said->takes_writers = said->takes_writers && draw(&seed, 5) > 0;
            said->takes_readers = draw(&seed, 5) > 0;
            said->source_silent = draw(&seed, 5) == 0;
            newest = MAX(newest, epoch);
        }

        decide();
        check_routes(&history[newest]);
        writers += routes.writer != 0;
    }
    ck_assert_uint_gt(writers, 0);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, an_epoch_about_something_else_changes_nothing);
    tcase_add_test(tests, writers_need_the_word_of_the_very_instance);
    tcase_add_loop_test(tests, one_members_word_deposes_the_primary_for_good, 0, 2);
    tcase_add_test(tests, a_switchover_holds_writers_and_then_hands_over);
    tcase_add_test(tests, a_silent_source_matters_only_beside_a_writer);
    tcase_add_test(tests, a_foreign_volume_does_not_win_by_answering_first);
    tcase_add_test(tests, the_majority_replaces_a_cluster_with_a_higher_epoch);
    tcase_add_test(tests, a_member_with_two_addresses_counts_once);
    tcase_add_test(tests, readers_go_to_the_lightest_sound_replica);
    tcase_add_loop_test(tests, random_histories_keep_the_rules, 0, 20);
}
