/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/verbs/sessions.h"

#include <inttypes.h>

#include "cmd/mysqlopctl/activity.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/output/table.h"
#include "cmd/mysqlopctl/transport/lookup.h"
#include "cmd/mysqlopctl/transport/member-query.h"
#include "lib/base/alloc.h"
#include "lib/base/duration.h"
#include "lib/base/text.h"
#include "mysql/accounts/console.h"

static void add_seconds(Table *table, Json *seconds) {
    _cleanup_free_ char *text =
        seconds ? duration_format((usec_t) json_as_int(seconds, 0) * USEC_PER_SEC) : NULL;

    table_add(table, COLOUR_NONE, "%s", strempty(text));
}

static void add_session(Table *table, Json *session, bool wide) {
    _cleanup_buffer_ Buffer blockers = {};
    const char *statement = json_get_string(session, "statement");

    JSON_ARRAY_FOREACH (id, json_get(session, "blockedBy"))
        buffer_printf(&blockers, "%s%" PRIi64, blockers.size > 0 ? "," : "", json_as_int(id, 0));

    table_add(table, COLOUR_NONE, "%" PRIi64, json_get_int(session, "id"));
    table_add(table, COLOUR_NONE, "%s", strempty(json_get_string(session, "user")));
    if (wide)
        STRV_FOREACH (key, STRV("host", "database", "state"))
            table_add(table, COLOUR_NONE, "%s", strempty(json_get_string(session, *key)));
    add_seconds(table, json_get(session, "seconds"));
    add_seconds(table, json_get(session, "transactionSeconds"));
    table_add(table, blockers.size > 0 ? COLOUR_WARNING : COLOUR_NONE, "%s", strempty(blockers.data));
    if (isempty(statement))
        table_add(table, COLOUR_NONE, "(%s)", strempty(json_get_string(session, "command")));
    else
        table_add(table, COLOUR_NONE, "%s", statement);
}

static void show_sessions(const Options *options, Json *sessions) {
    _cleanup_page_ Page page = output_page(options);
    _cleanup_table_ Table table = {};
    bool wide = options->output == OUTPUT_WIDE;

    table_add_headings(&table, STRV("ID", "USER"));
    if (wide)
        table_add_headings(&table, STRV("HOST", "DATABASE", "STATE"));
    table_add_headings(&table, STRV("TIME", "TRX", "BLOCKED-BY", "STATEMENT"));
    table_end_heading(&table);
    JSON_ARRAY_FOREACH (session, sessions)
        add_session(&table, session, wide);

    table_print(&table, &page, 0, options->legend);
    output_show(options, &page);
}

static int run_sessions(const Options *options, Error *error) {
    _cleanup_transport_ Transport *transport = NULL;
    _cleanup_json_ Json *sessions = NULL;
    _cleanup_free_ char *member = NULL;

    int r = lookup_server(options, options->arguments[0], &transport, &member, error);
    if (r < 0)
        return r;

    r = activity_read_sessions(transport, member, &sessions, error);
    if (r < 0)
        return r;

    if (output_is_data(options))
        output_data(options, sessions);
    else if (json_length(sessions) > 0)
        show_sessions(options, sessions);
    else
        output_note("No client is connected to %s.", member);
    return EXIT_FINE;
}

/* The procedure decides which sessions may be ended, as it does for SQL clients. */
static int end_session(Transport *transport, const char *member, uint64_t id, bool only_query, Error *error) {
    _cleanup_free_ char *call =
        xasprintf("CALL mysql.%s(%" PRIu64 ")", only_query ? PROCEDURE_KILL_QUERY : PROCEDURE_KILL, id);

    int r = member_query(transport, member, call, NULL, error);
    if (r != -EREMOTEIO)
        return r;

    const char *message = error_message(error, r);
    if (text_skip_prefix(message, "ERROR 1094 "))
        return error_set(error, -ENOENT, "%s has no session %" PRIu64, member, id);
    if (text_skip_prefix(message, "ERROR 1095 "))
        return error_set(error, -EPERM,
                         "session %" PRIu64 " on %s belongs to mysqlop or to the server itself", id, member);
    if (text_skip_prefix(message, "ERROR 1305 "))
        return error_set(error, -EOPNOTSUPP, "the agent of %s is too old for this; \"%s restart\" renews it",
                         member, program_name());
    return r;
}

static int run_kill(const Options *options, Error *error) {
    _cleanup_transport_ Transport *transport = NULL;
    _cleanup_free_ char *member = NULL;
    bool only_query = option_is_set(options, "query");
    uint64_t id;

    if (text_to_u64(options->arguments[1], &id) < 0 || id > INT64_MAX)
        return error_set(error, -EUSAGE, "\"%s\" is not the ID of a session; \"%s sessions\" lists them",
                         options->arguments[1], program_name());

    int r = lookup_server(options, options->arguments[0], &transport, &member, error);
    if (r < 0)
        return r;

    r = end_session(transport, member, id, only_query, error);
    if (r < 0)
        return r;

    _cleanup_json_ Json *view = JSON_OBJECT({"member", json_string(member)}, {"id", json_int((int64_t) id)},
                                            {"killed", json_string(only_query ? "query" : "connection")});
    output_result(options, view, "Killed %ssession %" PRIu64 " on %s.", only_query ? "the statement of " : "",
                  id, member);
    return EXIT_FINE;
}

const Verb sessions_verb = {
    .name = "sessions",
    .arguments = "NAME|MEMBER",
    .summary = "Show the sessions of clients",
    .run = run_sessions,
    .arguments_min = 1,
    .arguments_max = 1,
};

const Verb kill_verb = {
    .name = "kill",
    .arguments = "NAME|MEMBER ID",
    .summary = "End a client's session, or its statement",
    .run = run_kill,
    .arguments_min = 2,
    .arguments_max = 2,
    .options = OPTIONS({"query", NULL, "End only the statement that it runs"}),
};
