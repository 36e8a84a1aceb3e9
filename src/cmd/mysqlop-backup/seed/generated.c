/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/seed/generated.h"

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"

void generated_done(Generated *generated) {
    free(generated->checksum);
    free(generated->matches);
    strv_free(generated->timestamps);
    *generated = (Generated){};
}

/* Returns what follows the quoted name or string. A doubled quote makes two of them. */
static const char *skip_quoted(const char *start) {
    const char *p = start + 1;

    for (; *p && *p != *start; p++)
        p += *start == '\'' && *p == '\\' && p[1];
    return p + !!*p;
}

static const char *skip_piece(const char *p) {
    return *p == '`' || *p == '\'' ? skip_quoted(p) : p + 1;
}

/* Returns the column's expression in parentheses, or NULL. information_schema spoils its strings. */
static char *find_expression(const char *definition, const char *column) {
    static const char opening[] = " GENERATED ALWAYS AS ";
    _cleanup_free_ char *line = xasprintf("\n  %s ", column);
    const char *p = strstr(definition, line);

    while (p && *p && !text_skip_prefix(p, opening))
        p = skip_piece(p);
    if (isempty(p))
        return NULL;

    const char *start = p += strlen(opening);
    for (int depth = 0; *p; p = skip_piece(p)) {
        depth += (*p == '(') - (*p == ')');
        if (depth == 0)
            return xstrndup(start, (size_t) (p + 1 - start));
    }
    return NULL;
}

/* Appends the text as it would be evaluated in the zone. Returns whether that makes a difference. */
static bool append_in_zone(Buffer *out, const char *text, char *const *timestamps, const char *zone) {
    bool depends = false;

    for (const char *p = text, *end; *p; p = end) {
        for (end = skip_piece(p); *p == '`' && *end == '`';)
            end = skip_quoted(end);

        _cleanup_free_ char *piece = xstrndup(p, (size_t) (end - p));
        if (strv_contains((const char *const *) timestamps, piece)) {
            buffer_printf(out, "CONVERT_TZ(%s, '+00:00', %s)", piece, zone);
            depends = true;
        } else
            buffer_puts(out, piece);
    }
    return depends;
}

/* The column's type may cut the expression's value, and the two may have collations that do not mix. */
static void append_match(Buffer *out, SqlRows *row, const char *column, const char *expression) {
    if (sql_rows_get(row, "character_set_name"))
        buffer_printf(out, "CONVERT(%s USING utf8mb4) <=> CONVERT(%s USING utf8mb4)", column, expression);
    else if (streq(sql_rows_get(row, "data_type"), "date"))
        buffer_printf(out, "%s <=> DATE%s", column, expression);
    else
        buffer_printf(out, "%s <=> %s", column, expression);
}

int generated_read(Sql *local, const char *name, const char *definition, Generated *ret, Error *error) {
    _cleanup_free_ char *literal = sql_string(name);
    _cleanup_free_ char *query = xasprintf(
        "SELECT column_name, data_type, character_set_name, extra LIKE 'STORED GENERATED%%' AS is_stored"
        " FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = %s"
        " AND (data_type = 'timestamp' OR extra LIKE 'STORED GENERATED%%') ORDER BY is_stored, ordinal_position",
        literal);
    _cleanup_(generated_done) Generated generated = {};
    _cleanup_buffer_ Buffer sums = {}, matches = {};
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(local, query, &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        _cleanup_free_ char *column = sql_name(strempty(sql_rows_get(rows, "column_name")));
        _cleanup_buffer_ Buffer unused = {};

        if (!sql_rows_get_number(rows, "is_stored")) {
            strv_take(&generated.timestamps, TAKE_PTR(column));
            continue;
        }

        _cleanup_free_ char *expression = find_expression(definition, column);
        buffer_printf(&sums, ", IFNULL(CRC32(CAST(%s AS BINARY)), -1)", column);
        if (!expression || !append_in_zone(&unused, expression, generated.timestamps, "NULL"))
            continue;

        buffer_puts(&matches, matches.data ? " AND " : "");
        append_match(&matches, rows, column, expression);
    }

    generated.checksum = sums.data ? xasprintf("SUM(CRC32(CONCAT_WS(' '%s)))", sums.data) : NULL;
    generated.matches = matches.data ? buffer_steal(&matches) : NULL;
    *ret = TAKE_STRUCT(generated);
    return 0;
}

/* Offsets, since a zone with summer time would move the TIMESTAMPs of the hour that it has twice. Many
 * clients set their sessions to UTC. */
int generated_read_zones(Sql *upstream, char ***ret, Error *error) {
    _cleanup_strv_ char **zones = NULL;
    _cleanup_rows_ SqlRows *rows = NULL;

    int r =
        sql_query(upstream,
                  "WITH RECURSIVE past (months, moment) AS (SELECT 0, NOW() UNION ALL"
                  " SELECT months + 3, moment - INTERVAL 3 MONTH FROM past WHERE months < 12)"
                  " SELECT months, IF(months = 12, 0, TIMESTAMPDIFF(MINUTE, moment,"
                  " CONVERT_TZ(moment, '+00:00', @@global.time_zone))) AS minutes FROM past ORDER BY months",
                  &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        long minutes = strtol(strempty(sql_rows_get(rows, "minutes")), NULL, 10);
        _cleanup_free_ char *zone =
            xasprintf("'%c%02ld:%02ld'", minutes < 0 ? '-' : '+', labs(minutes) / 60, labs(minutes) % 60);

        if (!strv_contains((const char *const *) zones, zone))
            strv_take(&zones, TAKE_PTR(zone));
    }
    if (!zones)
        return error_set(error, -EIO, "cannot read the time zone");

    *ret = TAKE_PTR(zones);
    return 0;
}

/* The first pass also takes the rows that fit no zone. */
char *generated_pass(const Generated *generated, char *const *zones, size_t index) {
    Buffer condition = {};

    if (!generated->matches || !zones[1])
        return index == 0 ? xstrdup("TRUE") : NULL;

    buffer_puts(&condition, "CASE");
    for (size_t i = 0; zones[i]; i++) {
        buffer_puts(&condition, " WHEN ");
        (void) append_in_zone(&condition, generated->matches, generated->timestamps, zones[i]);
        buffer_printf(&condition, " THEN %zu", i);
    }
    buffer_printf(&condition, " ELSE 0 END = %zu", index);
    return buffer_steal(&condition);
}

int generated_sum(Sql *sql, const Generated *generated, const char *table, const char *condition, char **ret,
                  Error *error) {
    _cleanup_free_ char *query =
        xasprintf("SELECT %s AS `mysqlop sum` FROM %s WHERE %s", generated->checksum, table, condition);
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, query, &rows, error);
    if (r < 0)
        return r;

    *ret = xstrdup(sql_rows_next(rows) ? strempty(sql_rows_get(rows, "mysqlop sum")) : "");
    return 0;
}
