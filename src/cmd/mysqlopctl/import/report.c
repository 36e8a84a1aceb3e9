/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/import/report.h"

#include <inttypes.h>

#include "cmd/mysqlopctl/output/output.h"
#include "lib/base/text.h"

void report_add_changes(Json *report, const Import *import) {
    const ImportCounts *counts = &import->counts;
    const Definers *definers = &import->definers;
    _cleanup_json_ Json *imported = json_new_object();
    Json *locked = json_new_array(), *existing = json_new_array(), *settings = json_new_array();
    int64_t statements_with_placeholder = 0;

    /* A definer that has come as an account of its own is no placeholder any more. */
    JSON_ARRAY_FOREACH (account, json_get(report, "accounts"))
        json_set(imported, json_as_string(account), json_boolean(true));
    STRV_FOREACH (account, definers->created)
        if (!json_get(imported, *account))
            json_append(locked, json_string(*account));
    STRV_FOREACH (account, definers->reused)
        if (!json_get(imported, *account))
            json_append(existing, json_string(*account));
    JSON_OBJECT_FOREACH (definer, counts->definers)
        if (!json_get(imported, definer.key))
            statements_with_placeholder += json_as_int(definer.value, 0);

    JSON_OBJECT_FOREACH (setting, import->settings.left_out)
        json_append(settings, json_string(setting.key));

    json_set(report, "statements", json_int((int64_t) counts->statements));
    json_set(report, "leftOut", json_int((int64_t) counts->left_out));
    json_set(report, "leftOutSettings", settings);
    json_set(report, "engines", json_int((int64_t) counts->engines));
    json_set(report, "definers", json_int(statements_with_placeholder));
    json_set(report, "lockedAccounts", locked);
    json_set(report, "existingDefiners", existing);
    json_set(report, "ungrantedDatabases", json_strings((const char *const *) definers->ungranted));
    json_set(report, "collations", json_int((int64_t) counts->collations));
    json_set(report, "systemDatabases", json_boolean(counts->system_databases));
}

static void print_count(Json *report, const char *key, const char *label) {
    if (json_get_int(report, key) > 0)
        output_note("%s: %" PRId64, label, json_get_int(report, key));
}

static void print_list(Json *report, const char *key, const char *label) {
    _cleanup_buffer_ Buffer list = {};

    JSON_ARRAY_FOREACH (item, json_get(report, key))
        buffer_printf(&list, "%s%s", list.size > 0 ? ", " : "", json_as_string(item));
    if (list.size > 0)
        output_note("%s: %s", label, list.data);
}

static void print_accounts(Json *report) {
    print_list(report, "accounts", "Accounts that were created");
    JSON_ARRAY_FOREACH (note, json_get(report, "accountNotes"))
        output_note("%s%s: %s", json_get(note, "account") ? "Account " : "Accounts",
                    strempty(json_get_string(note, "account")), json_get_string(note, "message"));

    JSON_ARRAY_FOREACH (account, json_get(report, "lockedAccounts"))
        output_note("Definer %s was created, locked and with rights on the imported databases only.",
                    json_as_string(account));
    JSON_ARRAY_FOREACH (account, json_get(report, "existingDefiners"))
        output_note("Definer %s existed, and its rights were left alone. Grant it any that it lacks.",
                    json_as_string(account));
    print_list(report, "ungrantedDatabases",
               "Databases on which those definers got no rights, since the name is too long for a grant");
}

static void print_events(Json *report) {
    bool any = false;

    print_list(report, "enabledEvents", "Events that were enabled");
    JSON_ARRAY_FOREACH (event, json_get(report, "disabledEvents")) {
        const char *status = json_get_string(event, "inDump");

        if (streq(status, event_status_name(EVENT_DISABLED)))
            continue;
        if (!any)
            output_note("Events stay disabled, since the old server may still run them. Once it does not, "
                        "enable them with:");
        any = true;

        output_note("  %s;%s", json_get_string(event, "enableWith"),
                    streq(status, event_status_name(EVENT_ENABLED))
                        ? ""
                        : " -- the dump is of a replica, and does not say whether this one ran");
    }
}

void report_print_notes(Json *report) {
    print_count(report, "leftOut", "Statements about GTIDs, replication or the server that were left out");
    print_list(report, "leftOutSettings", "Settings that root may not make, and that were left out");
    JSON_ARRAY_FOREACH (setting, json_get(report, "leftOutSettings"))
        if (setting_consequence(json_as_string(setting)))
            output_note("Without %s, %s.", json_as_string(setting),
                        setting_consequence(json_as_string(setting)));

    print_count(report, "engines", "Tables that were made InnoDB");
    print_count(report, "collations", "Statements that got MySQL's nearest collation for one of MariaDB's");
    if (json_get_bool(report, "systemDatabases"))
        output_note("MySQL's own databases were left out, except for any accounts in them.");

    print_accounts(report);
    print_events(report);
}
