/* SPDX-License-Identifier: Apache-2.0 */
/* Reads the input as an agent's response to a router, in pieces, and decides on what is accepted. Each
 * announcement must be written and read again unchanged, and the epoch must not fall within a cluster. */

#include "cmd/mysqlop-router/address-book.h"
#include "cmd/mysqlop-router/routes.h"
#include "cmd/mysqlop-router/stream-parser.h"
#include "fuzz.h"
#include "lib/base/text.h"

#define PIECE_SIZE 61

static void check_announcement(const Announcement *announcement) {
    _cleanup_announcement_ Announcement again = {};
    _cleanup_json_ Json *written = announcement_to_json(announcement);
    AddressBook book = {};

    assert(announcement_from_json(written, &again, NULL) >= 0);
    _cleanup_json_ Json *rewritten = announcement_to_json(&again);
    assert(json_equal(written, rewritten));

    JSON_ARRAY_FOREACH (address, announcement->addresses)
        address_book_name(&book, json_as_string(address), 1);
}

static void check_decision(KnownRecord *record, const MemberObservation *members) {
    Routes routes =
        routes_decide(record, (const MemberObservation *[]){members, members + 1, members + 2}, 3);

    assert(!streq(routes.record.cluster, record->cluster) || routes.record.epoch >= record->epoch);
    assert(member_count(routes.writer) <= 1 && !(routes.writer & routes.readers));
    MEMBER_FOREACH (m, routes.writer)
        assert(routes_tenure(&routes, &routes.targets[m]) == TENURE_HOLDS);
    *record = routes.record;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    _cleanup_(stream_parser_done) StreamParser parser = {};
    _cleanup_error_ Error error = {};
    MemberObservation members[3] = {};
    KnownRecord record = {};
    size_t turn = 0;
    int r = 0;

    for (size_t done = 0; done < size && fuzz_accepted(r, &error); done += PIECE_SIZE) {
        stream_parser_feed(&parser, (const char *) data + done, MIN(size - done, PIECE_SIZE));

        while ((r = stream_parser_next(&parser, &members[turn].announcement, &error)) > 0) {
            members[turn].contact = CONTACT_LIVE;
            check_announcement(&members[turn].announcement);
            check_decision(&record, members);
            turn = (turn + 1) % ELEMENTSOF(members);
        }
    }

    ARRAY_FOREACH (member, members, ELEMENTSOF(members))
        announcement_done(&member->announcement);
    return 0;
}
