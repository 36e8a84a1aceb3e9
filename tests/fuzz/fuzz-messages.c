/* SPDX-License-Identifier: Apache-2.0 */
/* Reads the input as the topology record, a report, a desired state and an agent's persistent state. What is
 * accepted must be written and read again unchanged. */

#include "fuzz.h"
#include "protocol/desired-state.h"
#include "topology/member/persistent-state.h"

static void check_record(Json *json, Error *error) {
    _cleanup_record_ Record record = {}, again = {};

    if (!fuzz_accepted(record_from_json(json, &record, error), error))
        return;

    _cleanup_json_ Json *written = record_to_json(&record);
    assert(record_from_json(written, &again, NULL) >= 0 && record_equal(&record, &again));
    assert(record_quorum(&record) >= 1 && record_quorum(&record) <= MEMBERS_MAX);
}

static void check_report(Json *json, Error *error) {
    _cleanup_report_ Report report = {}, again = {};

    if (!fuzz_accepted(report_from_json(json, &report, error), error))
        return;

    _cleanup_json_ Json *written = report_to_json(&report);
    assert(report_from_json(written, &again, NULL) >= 0 && report_equal(&report, &again) &&
           record_equal(&report.record, &again.record));
}

static void check_desired_state(Json *json, Error *error) {
    _cleanup_desired_state_ DesiredState desired = {}, again = {};

    if (!fuzz_accepted(desired_state_from_json(json, &desired, error), error))
        return;

    _cleanup_json_ Json *written = desired_state_to_json(&desired);
    assert(desired_state_from_json(written, &again, NULL) >= 0 &&
           record_equal(&desired.record, &again.record) && desired.durability == again.durability &&
           desired.generation == again.generation &&
           desired_state_settings_for(&desired, "pod") == desired_state_settings_for(&again, "pod"));
}

static void check_persistent_state(Json *json, Error *error) {
    _cleanup_persistent_state_ PersistentState stored = {}, again = {};

    if (!fuzz_accepted(persistent_state_from_json(json, &stored, error), error))
        return;

    _cleanup_json_ Json *written = persistent_state_to_json(&stored);
    assert(persistent_state_from_json(written, &again, NULL) >= 0);
    _cleanup_json_ Json *rewritten = persistent_state_to_json(&again);
    assert(json_equal(written, rewritten));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    _cleanup_json_ Json *json = fuzz_json(data, size);
    _cleanup_error_ Error error = {};

    if (json) {
        check_record(json, &error);
        check_report(json, &error);
        check_desired_state(json, &error);
        check_persistent_state(json, &error);
    }
    return 0;
}
