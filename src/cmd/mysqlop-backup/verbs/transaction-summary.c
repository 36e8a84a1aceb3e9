/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/verbs/transaction-summary.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define ACTION_LENGTH_MAX 200
#define ACTIONS_MAX 8
#define TABLES_MAX 1024

typedef struct Summary {
    const char *wanted;
    bool matches;
    char **actions;
    bool has_more;
    BinlogTable *tables;
    size_t table_count;
} Summary;

static void summary_done(Summary *summary) {
    strv_free(summary->actions);
    free(summary->tables);
}

static void summary_add(Summary *summary, const char *action) {
    size_t length = strnlen(action, ACTION_LENGTH_MAX);

    summary->matches = summary->matches || strcasestr(action, summary->wanted);
    while (length > 0 && (action[length] & 0xc0) == 0x80) /* do not split a UTF-8 character */
        length--;

    _cleanup_free_ char *shown = xasprintf("%.*s%s", (int) length, action, action[length] ? "..." : "");
    if (strv_contains((const char *const *) summary->actions, shown))
        return;
    if (strv_length(summary->actions) < ACTIONS_MAX)
        strv_take(&summary->actions, TAKE_PTR(shown));
    else
        summary->has_more = true;
}

static void add_statement(Summary *summary, const char *text, const char *database) {
    _cleanup_strv_ char **words = strv_split(text, " \t\r\n");
    _cleanup_free_ char *line = strv_join(words, " ");
    char *secret = strcasestr(line, " IDENTIFIED ");

    if (streq(line, "BEGIN") || streq(line, "COMMIT"))
        return;
    if (secret)
        *secret = '\0';

    _cleanup_free_ char *action = isempty(database) ? xstrdup(line) : xasprintf("%s: %s", database, line);
    summary_add(summary, action);
}

static int add_table(Summary *summary, const Binlog *binlog, const BinlogEvent *event) {
    BinlogTable table;

    int r = binlog_read_table(binlog, event, &table);
    if (r < 0)
        return r;

    ARRAY_FOREACH (known, summary->tables, summary->table_count)
        if (known->id == table.id) {
            *known = table;
            return 0;
        }

    /* A full list can be emptied, since each statement is preceded by table maps for all its tables. */
    summary->table_count %= TABLES_MAX;
    summary->tables = xreallocarray(summary->tables, summary->table_count + 1, sizeof(BinlogTable));
    summary->tables[summary->table_count++] = table;
    return 0;
}

static int add_rows(Summary *summary, const Binlog *binlog, const BinlogEvent *event, const char *verb) {
    uint64_t id = 0;

    int r = binlog_read_table_id(binlog, event, &id);
    if (r < 0)
        return r;

    ARRAY_FOREACH (table, summary->tables, summary->table_count)
        if (table->id == id) {
            _cleanup_free_ char *action = xasprintf("%s %s.%s", verb, table->database, table->name);

            summary_add(summary, action);
        }
    return 0;
}

static int add_event(Summary *summary, const Binlog *binlog, const BinlogEvent *event) {
    BinlogQuery query = {};
    int r;

    switch (event->type) {
    case BINLOG_TABLE_MAP:
        return add_table(summary, binlog, event);
    case BINLOG_WRITE_ROWS:
        return add_rows(summary, binlog, event, "INSERT");
    case BINLOG_UPDATE_ROWS:
    case BINLOG_PARTIAL_UPDATE_ROWS:
        return add_rows(summary, binlog, event, "UPDATE");
    case BINLOG_DELETE_ROWS:
        return add_rows(summary, binlog, event, "DELETE");
    case BINLOG_QUERY:
        r = binlog_read_query(binlog, event, &query);
        break;
    case BINLOG_ROWS_QUERY:
        r = binlog_read_statement(binlog, event, &query.text);
        break;
    default:
        return 0;
    }

    if (r >= 0)
        add_statement(summary, query.text, query.database);
    free(query.text);
    return r;
}

int transaction_summarize(const Binlog *binlog, uint64_t offset, uint64_t size, const char *text,
                          char **ret) {
    _cleanup_(summary_done) Summary summary = {.wanted = text, .matches = !text};
    Binlog events = {.fd = binlog->fd, .size = offset + size, .position = offset};
    BinlogEvent event;
    int r;

    while ((r = binlog_next(&events, &event)) > 0) {
        r = add_event(&summary, &events, &event);
        if (r < 0)
            return r;
    }
    if (r < 0)
        return r;

    if (summary.has_more)
        strv_append(&summary.actions, "...");
    _cleanup_free_ char *line = strv_join(summary.actions, "; ");
    *ret = text_printable(line);
    return summary.matches;
}
