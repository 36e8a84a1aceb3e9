/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/verbs/transactions.h"

#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/output/page.h"
#include "cmd/mysqlopctl/transport/archiver.h"
#include "cmd/mysqlopctl/transport/lookup.h"
#include "cmd/mysqlopctl/transport/transport.h"
#include "lib/base/alloc.h"
#include "lib/base/duration.h"
#include "lib/base/text.h"

#define SINCE_DEFAULT "1h"
#define ROWS_MAX 10000

/* Appends the option with a timestamp. The text is a time, or a duration before now, or NULL for none. */
static int append_time(char ***arguments, const char *option, const char *text, Error *error) {
    usec_t now = clock_realtime(), time, span;

    if (!text)
        return 0;
    if (duration_parse(text, &span) >= 0)
        time = now - MIN(span, now);
    else if (timestamp_parse(text, &time) < 0)
        return error_set(error, -EUSAGE,
                         "%s takes a time such as 2030-01-31T14:30:00+01:00, or a duration such as 2h",
                         option);

    strv_append(arguments, option);
    strv_take(arguments, timestamp_format(time, true));
    return 0;
}

static int on_transaction(Json *transaction, void *rows, Error *error) {
    if (json_length(rows) >= ROWS_MAX)
        return error_set(error, -E2BIG,
                         "more than %d transactions match: narrow them down with --since, --until or --grep",
                         ROWS_MAX);

    json_append(rows, json_ref(transaction));
    return 0;
}

/* This does not use a Table, which would shorten the GTIDs to fit the terminal. */
static void show_transactions(const Options *options, Json *rows) {
    _cleanup_page_ Page page = output_page(options);
    int time_width = 0, gtid_width = 0;

    JSON_ARRAY_FOREACH (row, rows) {
        time_width = MAX(time_width, (int) strlen(strempty(json_get_string(row, "time"))));
        gtid_width = MAX(gtid_width, (int) strlen(strempty(json_get_string(row, "gtid"))));
    }

    if (options->legend) {
        page_literal(&page, COLOUR_BOLD, "%-*s  %-*s  SUMMARY", time_width, "TIME", gtid_width, "GTID");
        page_newline(&page);
    }
    JSON_ARRAY_FOREACH (row, rows) {
        page_literal(&page, COLOUR_NONE, "%-*s  %-*s  %s", time_width, strempty(json_get_string(row, "time")),
                     gtid_width, strempty(json_get_string(row, "gtid")),
                     strempty(json_get_string(row, "summary")));
        page_newline(&page);
    }
    output_show(options, &page);
}

static int run_transactions(const Options *options, Error *error) {
    const char *name = options->arguments[0], *since = option_value(options, "since") ?: SINCE_DEFAULT;
    _cleanup_strv_ char **arguments = strv_split("transactions --json", " ");
    _cleanup_json_ Json *cluster = NULL, *rows = json_new_array();
    _cleanup_transport_ Transport *transport = NULL;

    if (option_is_set(options, "grep")) {
        strv_append(&arguments, "--grep");
        strv_append(&arguments, option_value(options, "grep"));
    }

    int r = append_time(&arguments, "--since", since, error);
    if (r < 0)
        return r;

    r = append_time(&arguments, "--until", option_value(options, "until"), error);
    if (r < 0)
        return r;

    r = lookup_cluster_by_api(options, name, &transport, &cluster, error);
    if (r < 0)
        return r;

    r = archiver_exec(transport, name, (const char *const *) arguments, on_transaction, rows, error);
    if (r < 0)
        return r;

    if (output_is_data(options))
        output_data(options, rows);
    else if (json_length(rows) > 0)
        show_transactions(options, rows);
    else
        output_note("The archive has no such transaction since %s.", since);
    return EXIT_FINE;
}

const Verb transactions_verb = {
    .name = "transactions",
    .arguments = "NAME",
    .summary = "Find a transaction in the archive",
    .run = run_transactions,
    .arguments_min = 1,
    .arguments_max = 1,
    .options = OPTIONS({"since", "TIME", "From then on; by default 1h"},
                       {"until", "TIME", "Up to then"},
                       {"grep", "TEXT", "Only those that contain this"}),
};
