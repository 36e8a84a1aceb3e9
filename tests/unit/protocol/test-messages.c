/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "protocol/desired-state.h"
#include "topology/member/persistent-state.h"
#include "unit/unit.h"

#define A "aaaaaaaa-0000-0000-0000-000000000001"
#define B "bbbbbbbb-0000-0000-0000-000000000002"

/* Version 1 is stored in users' clusters and on their volumes. These two texts must never change. */
#define RECORD_V1                                                                                  \
    "{'version':1,'epoch':12,'cluster':'00000000000000a0','state':'Syncing','acks':2,'proven':1,"  \
    "'base':'" B ":1-5','target':'" A ":1-9," B ":1-5','election':'Forced','previous':0,"          \
    "'passedOver':2,'operation':'cccccccc-0000-0000-0000-000000000003','forced':11,'waived':true," \
    "'primary':{'member':0,'uuid':'" A "','address':'10.0.0.1'},"                                  \
    "'candidate':{'member':1,'uuid':'" B "','address':'fd00::2'},"                                 \
    "'members':[{'member':0,'standing':'Full','volume':'00000000000000a0','since':1},"             \
    "{'member':1,'standing':'Full','volume':'00000000000000a1','since':1},"                        \
    "{'member':2,'standing':'Retiring','volume':'00000000000000a2','since':4},"                    \
    "{'member':3,'standing':'Retired','volume':'00000000000000a3','since':5},"                     \
    "{'member':8,'standing':'Joining','volume':'00000000000000a8','since':9}]}"

/* So is version 2, a standby's. */
#define RECORD_V2                                                                                \
    "{'version':2,'epoch':3,'cluster':'00000000000000a0','state':'Serving','acks':0,'proven':0," \
    "'base':'" B ":1-5:tag:1','standby':'Checking','local':'" A ":1-9223372036854775806',"       \
    "'election':'Founding','previous':0,'passedOver':0,"                                         \
    "'primary':{'member':0,'uuid':'" A "','address':'10.0.0.1'},"                                \
    "'members':[{'member':0,'standing':'Full','volume':'00000000000000a0','since':1}]}"

#define MEMORY_V1                                                                             \
    "{'version':1,'volume':'00000000000000a1','uuid':'" B "','data':'Joined','witness':true," \
    "'exposed':true,'opened':7,'record':" RECORD_V1 "}"

#define REPORT                                                                                       \
    "{'version':1,'member':1,'volume':'00000000000000a1','uuid':'" B "','epoch':12,"                 \
    "'data':'Swapping','server':'Running','mark':'" B ":1','witness':true,'failing':true,"           \
    "'terminating':true,'serving':true,'writable':true,'starved':true,'following':true,"             \
    "'silent':true,'broken':true,'cloning':true,'mysqlVersion':'8.4.2','message':'it is busy',"      \
    "'needsClone':true,'cloneFails':true,'generation':3,'settings':'Refused','settingsDigest':'ab'," \
    "'settingsRefusal':'unknown variable','init':'Failed','initMessage':'a.sql, line 2',"            \
    "'position':{'executed':'" B ":1-2','held':'" B ":1-3','lagUSec':5},'record':" RECORD_V1 "}"
#define DESIRED_STATE                                                 \
    "{'version':1,'durability':'Fsync','failoverTimeoutUSec':500000," \
    "'init':'MayBegin','record':" RECORD_V1 "}"

static Json *parse(const char *text) {
    _cleanup_free_ char *copy = xstrdup(text);
    Json *json = NULL;

    for (char *quote = copy; (quote = strchr(quote, '\''));)
        *quote = '"';
    ck_assert_int_eq(json_parse(copy, strlen(copy), &json, NULL), 0);
    return json;
}

/* Parses the text with the first occurrence of `old` replaced by `new`. */
static Json *parse_edited(const char *text, const char *old, const char *new) {
    const char *at = strstr(text, old);

    ck_assert_ptr_nonnull(at);
    _cleanup_free_ char *edited = xasprintf("%.*s%s%s", (int) (at - text), text, new, at + strlen(old));
    return parse(edited);
}

START_TEST(the_record_keeps_its_first_format) {
    _cleanup_json_ Json *json = parse(RECORD_V1);
    _cleanup_record_ Record record = {};

    ck_assert_int_eq(record_from_json(json, &record, NULL), 0);
    ck_assert(record.epoch == 12 && record.state == RECORD_SYNCING && record.election == ELECTION_FORCED);
    ck_assert(record.acks == 2 && record.proven == 1 && record.forced == 11 && record.waived);
    ck_assert(record.previous == 0 && record.passed_over == 2 && record.members[8].since == 9);
    ck_assert(gtid_set_size(&record.base) == 5 && gtid_set_size(&record.target) == 14);
    ck_assert_str_eq(record.primary.uuid, A);
    ck_assert_str_eq(record_source(&record)->address, "fd00::2");
    ck_assert_uint_eq(record_members_with(&record, MEMBERSHIP_RETIRING), MEMBER_BIT(2));
    ck_assert_uint_eq(record_voters(&record), 0xe);
    ck_assert_uint_eq(record_quorum(&record), 3);

    _cleanup_json_ Json *written = record_to_json(&record);
    ck_assert(json_equal(written, json));

    ck_assert_int_eq(record_from_json(NULL, &record, NULL), 0);
    ck_assert_uint_eq(record.epoch, 0);
    ck_assert_ptr_null(record_to_json(&record));
}
END_TEST

START_TEST(only_a_standbys_record_has_the_second_format) {
    _cleanup_json_ Json *json = parse(RECORD_V2);
    _cleanup_record_ Record record = {};

    ck_assert_int_eq(record_from_json(json, &record, NULL), 0);
    ck_assert(record.standby == STANDBY_CHECKING && record.local.count == 1);

    _cleanup_json_ Json *written = record_to_json(&record);
    ck_assert(json_equal(written, json));

    record.standby = STANDBY_NONE;
    record_update_local(&record);
    _cleanup_json_ Json *opened = record_to_json(&record);
    ck_assert_int_eq(json_get_int(opened, "version"), 1);
    ck_assert(!json_get(opened, "standby") && !json_get(opened, "local"));
}
END_TEST

START_TEST(the_persistent_state_keeps_its_first_format) {
    _cleanup_json_ Json *json = parse(MEMORY_V1);
    _cleanup_persistent_state_ PersistentState stored = {};

    ck_assert_int_eq(persistent_state_from_json(json, &stored, NULL), 0);
    ck_assert(stored.data == DATA_JOINED && stored.has_acked_writes && stored.exposed && stored.opened == 7);
    ck_assert_uint_eq(stored.record.epoch, 12);

    _cleanup_json_ Json *written = persistent_state_to_json(&stored);
    ck_assert(json_equal(written, json));

    persistent_state_after_restart(&stored);
    ck_assert(!stored.has_acked_writes);
}
END_TEST

START_TEST(a_report_survives_a_round_trip_and_may_gain_fields) {
    _cleanup_json_ Json *json = parse(REPORT),
                        *newer = parse_edited(REPORT, "'epoch'", "'later':[1],'epoch'");
    _cleanup_report_ Report report = {}, other = {};

    ck_assert_int_eq(report_from_json(json, &report, NULL), 0);
    _cleanup_json_ Json *written = report_to_json(&report);
    ck_assert(json_equal(written, json));

    ck_assert_int_eq(report_from_json(newer, &other, NULL), 0);
    ck_assert(report_equal(&report, &other));
    gtid_set_add_range(&other.held, B, 4, 4);
    ck_assert(!report_equal(&report, &other) && !report_differs(&report, &other));
    other.lag = LAG_LIMIT_USEC;
    ck_assert(report_differs(&report, &other));
}
END_TEST

START_TEST(a_desired_state_survives_a_round_trip_and_has_defaults) {
    _cleanup_json_ Json *json = parse(DESIRED_STATE), *bare = parse("{'version':1}");
    _cleanup_desired_state_ DesiredState desired = {};

    ck_assert_int_eq(desired_state_from_json(json, &desired, NULL), 0);
    ck_assert(desired.durability == DURABILITY_FSYNC && desired.failover_timeout == 500 * USEC_PER_MSEC);
    _cleanup_json_ Json *written = desired_state_to_json(&desired);
    ck_assert(json_equal(written, json));

    ck_assert_int_eq(desired_state_from_json(bare, &desired, NULL), 0);
    ck_assert(desired.record.epoch == 0 && desired.durability == DURABILITY_REQUIRED);
    ck_assert_uint_eq(desired.failover_timeout, FAILOVER_TIMEOUT_DEFAULT_USEC);
}
END_TEST

#define DEFINE_READER(Type, noun)                      \
    static int read_##noun(Json *json, Error *error) { \
        _cleanup_(noun##_done) Type value = {};        \
        return noun##_from_json(json, &value, error);  \
    }

DEFINE_READER(Record, record)
DEFINE_READER(PersistentState, persistent_state)
DEFINE_READER(Report, report)
DEFINE_READER(DesiredState, desired_state)

static const struct {
    int (*read)(Json *json, Error *error);
    const char *text, *old, *new, *complaint;
} refusals[] = {
    {read_record, RECORD_V1, "'version':1", "'version':3", "version 3"},
    {read_record, RECORD_V2, "Checking", "Leaving", "contradicts"},
    {read_record, RECORD_V2, "Checking", "Entering", "contradicts"},
    {read_record, RECORD_V1, "'epoch':12", "'epoch':-1", "'epoch'"},
    {read_record, RECORD_V1, "'epoch':12", "'epoch':9223372036854775807", "'epoch'"},
    {read_record, RECORD_V1, "'epoch':12", "'epoch':'12'", "'epoch'"},
    {read_record, RECORD_V1, "'epoch':12,", "", "contradicts"},
    {read_record, RECORD_V1, "Syncing", "Dancing", "'state'"},
    {read_record, RECORD_V1, "'acks':2", "'acks':4", "contradicts"},
    {read_record, RECORD_V1, "'proven':1", "'proven':3", "contradicts"},
    {read_record, RECORD_V1, ":1-5", ":5-1", "'base'"},
    {read_record, RECORD_V1, "'waived':true", "'waived':1", "'waived'"},
    {read_record, RECORD_V1, "10.0.0.1", "10.0.0.1;", "'address'"},
    {read_record, RECORD_V1, "00000000000000a0", "00000000000000a00", "'cluster'"},
    {read_record, RECORD_V1, "'primary':{'member':0", "'primary':{'member':5", "contradicts"},
    {read_record, RECORD_V1, "'candidate'", "'nobody'", "contradicts"},
    {read_record, RECORD_V1, "'member':8", "'member':9", "'members'"},
    {read_persistent_state, MEMORY_V1, "'version':1", "'version':2", "version 2"},
    {read_persistent_state, MEMORY_V1, "'data':'Joined',", "", "incomplete"},
    {read_persistent_state, MEMORY_V1, B, "bbbb", "incomplete"},
    {read_persistent_state, MEMORY_V1, "Syncing", "Dancing", "'state'"},
    {read_report, REPORT, "'version':1,", "", "version 0"},
    {read_report, REPORT, "'member':1", "'member':9", "'member'"},
    {read_report, REPORT, B, "bbbb", "'uuid'"},
    {read_report, REPORT, ":1-3", ":x-3", "'held'"},
    {read_desired_state, DESIRED_STATE, "Fsync", "fsync", "'durability'"},
};

START_TEST(a_refusal_names_its_cause) {
    _cleanup_json_ Json *json = parse_edited(refusals[_i].text, refusals[_i].old, refusals[_i].new);
    _cleanup_error_ Error error = {};

    int r = refusals[_i].read(json, &error);
    ck_assert_int_lt(r, 0);
    ck_assert_msg(strstr(error_message(&error, r), refusals[_i].complaint), "%s", error_message(&error, r));
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, the_record_keeps_its_first_format);
    tcase_add_test(tests, only_a_standbys_record_has_the_second_format);
    tcase_add_test(tests, the_persistent_state_keeps_its_first_format);
    tcase_add_test(tests, a_report_survives_a_round_trip_and_may_gain_fields);
    tcase_add_test(tests, a_desired_state_survives_a_round_trip_and_has_defaults);
    tcase_add_loop_test(tests, a_refusal_names_its_cause, 0, ELEMENTSOF(refusals));
}
