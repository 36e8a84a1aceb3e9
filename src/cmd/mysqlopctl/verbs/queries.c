/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/verbs/queries.h"

#include <inttypes.h>

#include "cmd/mysqlopctl/activity.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/output/table.h"
#include "cmd/mysqlopctl/transport/lookup.h"
#include "lib/base/alloc.h"
#include "lib/base/duration.h"
#include "lib/base/text.h"

#define LIMIT_DEFAULT 20
#define LIMIT_MAX 10000

static const char *const order_names[] = {
    [QUERY_ORDER_TOTAL] = "total",
    [QUERY_ORDER_MEAN] = "mean",
    [QUERY_ORDER_CALLS] = "calls",
    [QUERY_ORDER_EXAMINED] = "examined",
};

static void add_durations(Table *table, Json *query, const char *const *keys) {
    STRV_FOREACH (key, keys) {
        _cleanup_free_ char *text = duration_format((usec_t) json_get_int(query, *key));

        table_add(table, COLOUR_NONE, "%s", text);
    }
}

static void add_counts(Table *table, Json *query, const char *const *keys) {
    STRV_FOREACH (key, keys)
        table_add(table, COLOUR_NONE, "%" PRIi64, json_get_int(query, *key));
}

static void show_queries(const Options *options, Json *queries) {
    _cleanup_page_ Page page = output_page(options);
    _cleanup_table_ Table table = {};
    bool wide = options->output == OUTPUT_WIDE;

    table_add_headings(&table, STRV("TOTAL", "MEAN", "CALLS", "EXAMINED"));
    if (wide)
        table_add_headings(&table, STRV("SENT", "AFFECTED", "NO-INDEX", "ERRORS", "MAX", "LOCK"));
    table_add_headings(&table, STRV("DATABASE", "STATEMENT"));
    table_end_heading(&table);

    JSON_ARRAY_FOREACH (query, queries) {
        add_durations(&table, query, STRV("totalMicroseconds", "meanMicroseconds"));
        add_counts(&table, query, STRV("calls", "rowsExamined"));
        if (wide) {
            add_counts(&table, query, STRV("rowsSent", "rowsAffected", "callsWithoutIndex", "errors"));
            add_durations(&table, query, STRV("maxMicroseconds", "lockMicroseconds"));
        }
        STRV_FOREACH (key, STRV("database", "statement"))
            table_add(&table, COLOUR_NONE, "%s", strempty(json_get_string(query, *key)));
    }

    table_print(&table, &page, 0, options->legend);
    output_show(options, &page);
}

static int run_queries(const Options *options, Error *error) {
    const char *sort = option_value(options, "sort") ?: "total", *count = option_value(options, "limit");
    _cleanup_transport_ Transport *transport = NULL;
    _cleanup_json_ Json *queries = NULL;
    _cleanup_free_ char *member = NULL;
    uint64_t limit = LIMIT_DEFAULT;

    int order = text_lookup(order_names, ELEMENTSOF(order_names), sort);
    if (order < 0)
        return error_set(error, -EUSAGE, "--sort takes total, mean, calls or examined, not \"%s\"", sort);
    if (count && (text_to_u64(count, &limit) < 0 || limit == 0 || limit > LIMIT_MAX))
        return error_set(error, -EUSAGE, "--limit takes a number from 1 to %d, not \"%s\"", LIMIT_MAX, count);

    int r = lookup_server(options, options->arguments[0], &transport, &member, error);
    if (r < 0)
        return r;

    r = activity_read_queries(transport, member, (QueryOrder) order, (unsigned) limit, &queries, error);
    if (r < 0)
        return r;

    if (output_is_data(options))
        output_data(options, queries);
    else if (json_length(queries) > 0)
        show_queries(options, queries);
    else
        output_note("performance_schema has counted no statement on %s.", member);
    return EXIT_FINE;
}

const Verb queries_verb = {
    .name = "queries",
    .arguments = "NAME|MEMBER",
    .summary = "Show the costliest statements",
    .run = run_queries,
    .arguments_min = 1,
    .arguments_max = 1,
    .options = OPTIONS({"sort", "total|mean|calls|examined", "By time, calls or rows; by default total"},
                       {"limit", "N", "How many; by default 20"}),
};
