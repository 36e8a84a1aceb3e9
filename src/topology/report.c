/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/report.h"

#include "lib/base/text.h"
#include "topology/field.h"

const char *const data_names[] = {"None", "Blank", "Swapping", "Joined", NULL};
const char *const init_state_names[] = {"Unknown",   "Pending", "Running", "Failed",
                                        "Succeeded", "Ignored", NULL};
const char *const upstream_state_names[] = {"None",   "Connecting", "Following", "Unreachable",
                                            "Purged", "Diverged",   "Failed",    NULL};
static const char *const cutover_names[] = {"Unchecked", "Unreachable", "Writable", "Replicates",
                                            "Behind",    "Prepared",    "Complete", NULL};
static const char *const server_names[] = {"Stopped", "Starting", "Running", NULL};
static const char *const settings_names[] = {"Pending", "InForce", "NeedRestart", "Refused", "AtStart", NULL};

static const Field state_fields[] = {
    FIELD("member", FIELD_MEMBER, Report, member),
    FIELD("volume", FIELD_ID, Report, volume),
    FIELD("uuid", FIELD_ID, Report, uuid),
    FIELD("epoch", FIELD_NUMBER, Report, epoch),
    FIELD("data", FIELD_ENUM, Report, data, data_names),
    FIELD("filled", FIELD_BOOL, Report, filled),
    FIELD("server", FIELD_ENUM, Report, server, server_names),
    FIELD("mark", FIELD_GTIDS, Report, mark),
    FIELD("harmless", FIELD_GTIDS, Report, harmless),
    FIELD("harmlessExecuted", FIELD_GTIDS, Report, harmless_executed),
    FIELD("witness", FIELD_BOOL, Report, has_acked_writes),
    FIELD("failing", FIELD_BOOL, Report, failing),
    FIELD("terminating", FIELD_BOOL, Report, terminating),
    FIELD("unordered", FIELD_BOOL, Report, leader_unknown),
    FIELD("serving", FIELD_BOOL, Report, serving),
    FIELD("announces", FIELD_BOOL, Report, announces),
    FIELD("guarded", FIELD_BOOL, Report, guarded),
    FIELD("canStandBy", FIELD_BOOL, Report, can_stand_by),
    FIELD("writable", FIELD_BOOL, Report, writable),
    FIELD("starved", FIELD_BOOL, Report, starved),
    FIELD("longWrite", FIELD_TEXT, Report, long_write),
    FIELD("keylessCount", FIELD_NUMBER, Report, keyless_count),
    FIELD("keylessTables", FIELD_TEXTS, Report, keyless_tables),
    FIELD("init", FIELD_ENUM, Report, init, init_state_names),
    FIELD("initMessage", FIELD_TEXT, Report, init_message),
    FIELD("upstream", FIELD_ENUM, Report, upstream, upstream_state_names),
    FIELD("cutover", FIELD_ENUM, Report, cutover, cutover_names),
    FIELD("upstreamMessage", FIELD_TEXT, Report, upstream_message),
    FIELD("following", FIELD_BOOL, Report, following),
    FIELD("silent", FIELD_BOOL, Report, source_silent),
    FIELD("broken", FIELD_BOOL, Report, applier_failed),
    FIELD("cloning", FIELD_BOOL, Report, cloning),
    FIELD("needsClone", FIELD_BOOL, Report, needs_clone),
    FIELD("cloneFails", FIELD_BOOL, Report, clone_fails),
    FIELD("wantsNewPod", FIELD_BOOL, Report, wants_new_pod),
    FIELD("oomKilledUSec", FIELD_NUMBER, Report, oom_killed_at),
    FIELD("generation", FIELD_NUMBER, Report, generation),
    FIELD("settings", FIELD_ENUM, Report, settings, settings_names),
    FIELD("settingsDigest", FIELD_TEXT, Report, settings_digest),
    FIELD("settingsRefusal", FIELD_TEXT, Report, settings_refusal),
    FIELD("loginsReceived", FIELD_TEXT, Report, logins_received),
    FIELD("loginsChecked", FIELD_TEXT, Report, logins_checked),
    FIELD("loginsPending", FIELD_TEXTS, Report, logins_pending),
    FIELD("publicKey", FIELD_TEXT, Report, public_key),
    FIELD("domain", FIELD_TEXT, Report, dns_domain),
    FIELD("mysqlVersion", FIELD_TEXT, Report, version),
    FIELD("message", FIELD_TEXT, Report, message),
    {},
};

/* These change with every write, so report_differs() leaves them out. */
static const Field position_fields[] = {
    FIELD("executed", FIELD_GTIDS, Report, executed),
    FIELD("held", FIELD_GTIDS, Report, held),
    FIELD("lagUSec", FIELD_NUMBER, Report, lag),
    FIELD("backlogUSec", FIELD_NUMBER, Report, backlog),
    FIELD("upstreamApplying", FIELD_BOOL, Report, upstream_applying),
    FIELD("upstreamLagUSec", FIELD_NUMBER, Report, upstream_lag),
    {},
};

void report_done(Report *report) {
    record_done(&report->record);
    gtid_set_done(&report->executed);
    gtid_set_done(&report->held);
    gtid_set_done(&report->mark);
    gtid_set_done(&report->harmless);
    gtid_set_done(&report->harmless_executed);
    free(report->long_write);
    json_unref(report->keyless_tables);
    free(report->init_message);
    free(report->upstream_message);
    free(report->settings_digest);
    free(report->settings_refusal);
    free(report->logins_received);
    free(report->logins_checked);
    json_unref(report->logins_pending);
    free(report->public_key);
    free(report->dns_domain);
    free(report->version);
    free(report->message);
    *report = (Report){};
}

static int report_read(Json *json, Report *report, Error *error) {
    int r = format_check(json, REPORT_VERSION, error);
    if (r < 0)
        return r;

    r = fields_from_json(state_fields, json, report, error);
    if (r < 0)
        return r;

    r = fields_from_json(position_fields, json_get(json, "position"), report, error);
    if (r < 0)
        return r;

    r = record_from_json(json_get(json, "record"), &report->record, error);
    if (r < 0)
        return r;

    if (!isempty(report->volume) && !uuid_is_valid(report->uuid))
        return error_set(error, -EBADMSG, "'uuid' is not valid");
    return 0;
}

int report_from_json(Json *json, Report *ret, Error *error) {
    _cleanup_report_ Report report = {};

    int r = report_read(json, &report, error);
    if (r < 0)
        return error_wrap(error, r, "cannot read the report");

    report_done(ret);
    *ret = TAKE_STRUCT(report);
    return 0;
}

Json *report_to_json(const Report *report) {
    Json *json = fields_to_json(state_fields, report);

    if (report->upstream == UPSTREAM_NONE) {
        json_set(json, "upstream", NULL);
        json_set(json, "cutover", NULL);
    }
    json_set(json, "version", json_int(REPORT_VERSION));
    json_set(json, "position", fields_to_json(position_fields, report));
    json_set(json, "record", record_to_json(&report->record));
    return json;
}

bool report_is_older(const Report *a, const Report *b) {
    return a->version && b->version && strverscmp(a->version, b->version) < 0;
}

bool report_differs(const Report *a, const Report *b) {
    return a->record.epoch != b->record.epoch || (a->lag >= LAG_LIMIT_USEC) != (b->lag >= LAG_LIMIT_USEC) ||
           (a->upstream_lag >= LAG_LIMIT_USEC) != (b->upstream_lag >= LAG_LIMIT_USEC) ||
           (a->backlog > BACKLOG_LIMIT_USEC) != (b->backlog > BACKLOG_LIMIT_USEC) ||
           (a->record.standby == STANDBY_CHECKING && a->upstream_applying != b->upstream_applying) ||
           !fields_equal(state_fields, a, b);
}

bool report_equal(const Report *a, const Report *b) {
    return !report_differs(a, b) && fields_equal(position_fields, a, b);
}
