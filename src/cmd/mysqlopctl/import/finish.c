/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/import/finish.h"

#include "cmd/mysqlopctl/import/client.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "mysql/accounts/import/plan.h"

#define RECORD_TIMEOUT (60 * USEC_PER_SEC)
#define RECORD_POLL_PERIOD (300 * USEC_PER_MSEC)

static int run_stage(AccountPlan *plan, AccountStage stage, const PrimaryPod *primary, Error *error) {
    _cleanup_free_ char *script = account_plan_script(plan, stage);
    _cleanup_json_ Json *failures = NULL;

    if (!script)
        return 0;

    int r = client_try_all(primary, script, &failures, error);
    if (r < 0)
        return r;

    JSON_ARRAY_FOREACH (failure, failures) {
        const char *message = json_get_string(failure, "message");

        if (!account_plan_fail(plan, (uint64_t) json_get_int(failure, "line"), message))
            return error_set(error, -EIO, "%s", message);
    }
    return 0;
}

int finish_accounts(const Import *import, const PrimaryPod *primary, Json *report, Error *error) {
    _cleanup_json_ Json *answer = NULL;

    /* The load may have taken hours, and has created placeholders, so the cluster is asked again. */
    if (import->accounts.accounts) {
        int r = client_query_json(primary, TARGET_QUERY, &answer, error);
        if (r < 0)
            return r;
    }

    _cleanup_target_ Target target = target_from_json(answer);
    _cleanup_(account_plan_freep) AccountPlan *plan =
        account_plan_new(&import->accounts, &target, import->definers.databases);

    for (AccountStage stage = 0; stage < ACCOUNT_STAGE_COUNT; stage++) {
        int r = run_stage(plan, stage, primary, error);
        if (r < 0)
            return error_wrap(error, r, "cannot create the accounts");
    }

    json_set(report, "accounts", account_plan_imported(plan));
    json_set(report, "accountNotes", account_plan_notes(plan));
    return 0;
}

static bool are_recorded(const PrimaryPod *primary, Json *events, Error *error) {
    _cleanup_json_ Json *names = NULL, *recorded = json_new_object();

    if (client_query_json(primary, EVENTS_QUERY_RECORDED, &names, error) < 0)
        return false;

    JSON_ARRAY_FOREACH (name, names)
        json_set(recorded, strempty(json_as_string(name)), json_boolean(true));

    JSON_ARRAY_FOREACH (event, events) {
        if (json_get(recorded, json_get_string(event, "event")))
            continue;

        error_format(error, -ETIMEDOUT, false, "%s is not among them", json_get_string(event, "event"));
        return false;
    }
    return true;
}

static int wait_until_recorded(const PrimaryPod *primary, Json *events, Error *error) {
    usec_t deadline = clock_monotonic() + RECORD_TIMEOUT;

    while (json_length(events) > 0 && !are_recorded(primary, events, error)) {
        if (clock_monotonic() > deadline)
            return error_wrap(error, -ETIMEDOUT, "the agent has not recorded the disabled events");
        usleep(RECORD_POLL_PERIOD);
    }
    return 0;
}

static bool on_events_script(Buffer *script, void *text) {
    buffer_puts(script, text);
    return false;
}

int finish_events(const Import *import, const PrimaryPod *primary, bool enable, Json *report, Error *error) {
    _cleanup_json_ Json *marked = NULL, *disabled = json_new_array(), *enabled = json_new_array();
    _cleanup_buffer_ Buffer script = {};

    json_set(report, "enabledEvents", json_ref(enabled));
    json_set(report, "disabledEvents", json_ref(disabled));
    if (!import->events.statuses)
        return 0;

    int r = client_query_json(primary, EVENTS_QUERY_MARKED, &marked, error);
    if (r < 0)
        return r;

    buffer_puts(&script, SQL_SESSION ";\n");
    JSON_ARRAY_FOREACH (event, marked) {
        EventStatus status = events_status(&import->events, event);
        if (status == EVENT_NOT_IMPORTED)
            continue;

        bool enables = enable && status == EVENT_ENABLED;
        _cleanup_free_ char *release = event_release_statements(event, enables);
        _cleanup_free_ char *name = event_quoted_name(event), *statement = event_enabling_statement(event);

        if (release)
            buffer_printf(&script, "%s;\n", release);
        if (release && enables)
            json_append(enabled, json_string(name));
        else
            json_append(disabled, JSON_OBJECT({"event", json_string(name)}, {"inDump", json_string(event_status_name(status))},
                                    {"enableWith", json_string(statement)}));
    }

    r = wait_until_recorded(primary, disabled, error);
    if (r < 0)
        return r;

    r = client_load(primary, on_events_script, script.data, error);
    if (r < 0)
        return error_wrap(error, r, "cannot finish the events");
    return 0;
}
