/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/format/findings.h"

#include "cmd/mysqlop-backup/failure.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

static const char *const verdict_names[] = {
    [VERDICT_RESTORED] = "Restored",
    [VERDICT_DAMAGED] = "Damaged",
    [VERDICT_DISPUTED] = "Disputed",
    [VERDICT_LOCKED] = "Locked",
};

static const char *const cause_names[] = {
    [BARRIER_REPLAY] = "Replay",
    [BARRIER_DISPUTE] = "Dispute",
    [BARRIER_DAMAGE] = "Damage",
    [BARRIER_END] = "End",
};

void drill_report_done(DrillReport *report) {
    free(report->backup);
    free(report->message);
    free(report->diverged);
    *report = (DrillReport){};
}

void findings_drop_backup(Findings *findings, size_t index) {
    BackupFinding *finding = &findings->backups[index];

    free(finding->name);
    free(finding->message);
    free(finding->base);
    memmove(finding, finding + 1, (--findings->backup_count - index) * sizeof(BackupFinding));
}

void findings_drop_barrier(Findings *findings, size_t index) {
    Barrier *barrier = &findings->barriers[index];

    free(barrier->message);
    memmove(barrier, barrier + 1, (--findings->barrier_count - index) * sizeof(Barrier));
}

void findings_done(Findings *findings) {
    drill_report_done(&findings->success);
    drill_report_done(&findings->failure);
    while (findings->backup_count > 0)
        findings_drop_backup(findings, findings->backup_count - 1);
    while (findings->barrier_count > 0)
        findings_drop_barrier(findings, findings->barrier_count - 1);
    free(findings->backups);
    free(findings->barriers);
    strv_free(findings->losses);
    *findings = (Findings){};
}

const BackupFinding *findings_of_backup(const Findings *findings, const char *name, usec_t time) {
    ARRAY_FOREACH (finding, findings->backups, findings->backup_count)
        if (finding->time == time && streq(finding->name, name))
            return finding;
    return NULL;
}

void findings_set_backup(Findings *findings, const BackupFinding *finding) {
    const BackupFinding *earlier = findings_of_backup(findings, finding->name, finding->time);
    BackupFinding copy = *finding;

    copy.name = xstrdup(finding->name);
    copy.message = xstrdup(finding->message);
    copy.base = xstrdup(finding->base);
    if (earlier)
        findings_drop_backup(findings, (size_t) (earlier - findings->backups));

    findings->backups = xreallocarray(findings->backups, findings->backup_count + 1, sizeof(BackupFinding));
    findings->backups[findings->backup_count++] = copy;
}

const Barrier *findings_barrier(const Findings *findings, BarrierCause cause) {
    ARRAY_FOREACH (barrier, findings->barriers, findings->barrier_count)
        if (barrier->cause == cause)
            return barrier;
    return NULL;
}

void findings_drop_barriers(Findings *findings, BarrierCause cause) {
    for (size_t i = findings->barrier_count; i-- > 0;)
        if (findings->barriers[i].cause == cause)
            findings_drop_barrier(findings, i);
}

void findings_set_barrier(Findings *findings, const Barrier *barrier) {
    const Barrier copy = {barrier->from, barrier->until, xstrdup(barrier->message), barrier->cause};

    for (size_t i = findings->barrier_count; i-- > 0;)
        if (findings->barriers[i].until == copy.until && findings->barriers[i].cause == copy.cause)
            findings_drop_barrier(findings, i);

    findings->barriers = xreallocarray(findings->barriers, findings->barrier_count + 1, sizeof(Barrier));
    findings->barriers[findings->barrier_count++] = copy;
}

/* The setters copy what they are given, so a structure that is passed to them may borrow this. */
static char *text_of(Json *json, const char *key) {
    return (char *) json_get_string(json, key);
}

static bool report_from_json(Json *json, DrillReport *report) {
    uint64_t milliseconds = 0;

    if (!json)
        return true;
    if (!count_from_json(json_get(json, "milliseconds"), &milliseconds) || milliseconds > UINT32_MAX)
        return false;

    report->duration = milliseconds * USEC_PER_MSEC;
    report->backup = xstrdup(text_of(json, "backup"));
    report->message = xstrdup(text_of(json, "message"));
    report->diverged = xstrdup(text_of(json, "divergedMember"));
    return report->message && time_from_json(json_get(json, "time"), &report->time);
}

static bool add_backup_from_json(Findings *findings, Json *json) {
    int verdict = text_lookup(verdict_names, ELEMENTSOF(verdict_names), strempty(text_of(json, "verdict")));
    BackupFinding finding = {
        .name = text_of(json, "name"), .message = text_of(json, "message"), .base = text_of(json, "base")};

    if (verdict < 0 || !name_is_valid(finding.name) || (verdict != VERDICT_RESTORED && !finding.message) ||
        !time_from_json(json_get(json, "time"), &finding.time) ||
        !time_from_json(json_get(json, "checked"), &finding.checked))
        return false;

    finding.verdict = (Verdict) verdict;
    findings_set_backup(findings, &finding);
    return true;
}

static bool add_barrier_from_json(Findings *findings, Json *json) {
    int cause = text_lookup(cause_names, ELEMENTSOF(cause_names), strempty(text_of(json, "cause")));
    Barrier barrier = {.message = text_of(json, "message")};

    if (cause < 0 || !barrier.message || !time_from_json(json_get(json, "from"), &barrier.from) ||
        !time_from_json(json_get(json, "until"), &barrier.until))
        return false;

    barrier.cause = (BarrierCause) cause;
    findings_set_barrier(findings, &barrier);
    return true;
}

int findings_from_json(Json *json, Findings *ret, Error *error) {
    _cleanup_(findings_done) Findings findings = {};
    bool valid = report_from_json(json_get(json, "success"), &findings.success) &&
                 report_from_json(json_get(json, "failure"), &findings.failure) &&
                 count_from_json(json_get(json, "failures"), &findings.failures);

    JSON_ARRAY_FOREACH (backup, json_get(json, "backups"))
        valid = valid && add_backup_from_json(&findings, backup);
    JSON_ARRAY_FOREACH (barrier, json_get(json, "barriers"))
        valid = valid && add_barrier_from_json(&findings, barrier);
    JSON_ARRAY_FOREACH (loss, json_get(json, "losses"))
        strv_append(&findings.losses, strempty(json_as_string(loss)));
    if (!valid)
        return error_set(error, FAILURE_DAMAGED, "a field of " LAYOUT_DRILLS " is missing or not valid");

    *ret = TAKE_STRUCT(findings);
    return 0;
}

static Json *report_to_json(const DrillReport *report) {
    if (report->time == 0)
        return NULL;

    return JSON_OBJECT({"backup", json_string(report->backup)},
                       {"time", time_to_json(report->time)},
                       {"milliseconds", json_int((int64_t) (report->duration / USEC_PER_MSEC))},
                       {"message", json_string(report->message)},
 {"divergedMember", json_string(report->diverged)});
}

static Json *reports_to_json(const Findings *findings) {
    return JSON_OBJECT({"success", report_to_json(&findings->success)},
                       {"failure", report_to_json(&findings->failure)},
                       {"failures", json_int((int64_t) findings->failures)});
}

Json *findings_describe(const Findings *findings) {
    return findings->success.time > 0 || findings->failure.time > 0 ? reports_to_json(findings) : NULL;
}

Json *findings_to_json(const Findings *findings) {
    Json *json = reports_to_json(findings), *backups = json_new_array(), *barriers = json_new_array();

    ARRAY_FOREACH (finding, findings->backups, findings->backup_count)
        json_append(backups, JSON_OBJECT({"name", json_string(finding->name)},
                                         {"time", time_to_json(finding->time)},
                                         {"verdict", json_string(verdict_names[finding->verdict])},
                                         {"checked", time_to_json(finding->checked)},
                                         {"message", json_string(finding->message)},
                                         {"base", json_string(finding->base)}));
    ARRAY_FOREACH (barrier, findings->barriers, findings->barrier_count)
        json_append(barriers, JSON_OBJECT({"from", time_to_json(barrier->from)},
                                          {"until", time_to_json(barrier->until)},
                                          {"message", json_string(barrier->message)},
                                          {"cause", json_string(cause_names[barrier->cause])}));
    json_set(json, "backups", backups);
    json_set(json, "barriers", barriers);
    json_set(json, "losses", json_strings((const char *const *) findings->losses));
    return json;
}

int findings_read(Store *store, const char *source_id, Findings *ret, Error *error) {
    _cleanup_free_ char *key = xasprintf("%s/" LAYOUT_DRILLS, source_id);
    _cleanup_json_ Json *json = NULL;

    int r = document_read(store, key, &json, error);
    if (r >= 0)
        r = findings_from_json(json, ret, error);
    if (r != -ENOENT && r != FAILURE_DAMAGED)
        return r;

    if (r == FAILURE_DAMAGED)
        log_warning("Ignoring what drills have found: %s", error_message(error, r));
    error_done(error);
    *ret = (Findings){};
    return 0;
}

int findings_write(Store *store, const char *source_id, const Findings *findings, Error *error) {
    _cleanup_free_ char *key = xasprintf("%s/" LAYOUT_DRILLS, source_id);

    return document_write(store, key, findings_to_json(findings), error);
}
