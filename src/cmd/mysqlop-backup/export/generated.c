/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/export/generated.h"

#include <inttypes.h>

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/hashmap.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"

/* In minutes. Every offset that is in use is a multiple of the step. */
#define OFFSET_MIN (-12 * 60L)
#define OFFSET_MAX (14 * 60L)
#define OFFSET_STEP 15L

#define WEEKS_BACK "999"

/* A longer expression does not replace its virtual column, since each in a chain may double the size. */
#define VIRTUAL_SIZE_MAX (4 * KIB)

/* Keeps the sum of any number of rows within 64 bits. */
#define CHECKSUM_MODULUS (UINT64_C(1) << 48)

void generated_done(Generated *generated) {
    free(generated->checksum);
    free(generated->matches);
    free(generated->recompute);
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

/* Returns the end of a whole quoted name, of a part of a string, or of any other character. */
static const char *skip_token(const char *p) {
    const char *end = skip_piece(p);

    while (*p == '`' && *end == '`')
        end = skip_quoted(end);
    return end;
}

/* Appends the text so that UTC gives what the zone would. Returns whether that makes a difference. */
static bool append_in_zone(Buffer *out, const char *text, char *const *timestamps, const char *zone) {
    bool depends = false;

    for (const char *p = text, *end; *p; p = end) {
        end = text_skip_prefix(p, "from_unixtime(");
        if (end) {
            buffer_printf(out, "from_unixtime(TIME_TO_SEC(TRIM('+' FROM %s)) + ", zone);
            depends = true;
            continue;
        }

        end = skip_token(p);
        _cleanup_free_ char *token = xstrndup(p, (size_t) (end - p));
        if (strv_contains((const char *const *) timestamps, token)) {
            buffer_printf(out, "CONVERT_TZ(%s, '+00:00', %s)", token, zone);
            depends = true;
        } else
            buffer_puts(out, token);
    }
    return depends;
}

/* Replaces each virtual column by its expression, which may depend on the zone too. */
static char *expand_virtual(const char *expression, Hashmap *virtual) {
    Buffer out = {};

    for (const char *p = expression, *end; *p; p = end) {
        end = skip_token(p);
        _cleanup_free_ char *token = xstrndup(p, (size_t) (end - p));
        buffer_puts(&out, hashmap_get(virtual, token) ?: token);
    }
    return buffer_steal(&out);
}

/* Gives the column's value as an expression, or NULL. The column's type may cut what is generated for it. */
static char *column_expression(SqlRows *row, const char *column, const char *definition, Hashmap *virtual) {
    const char *type = sql_rows_get(row, "data_type"), *full_type = sql_rows_get(row, "column_type");

    _cleanup_free_ char *written = find_expression(definition, column);
    if (!written)
        return NULL;

    _cleanup_free_ char *expression = expand_virtual(written, virtual);
    if (streq(type, "date"))
        return xasprintf("DATE%s", expression);
    if (strv_contains(STRV("time", "datetime", "timestamp"), type))
        return xasprintf("CAST(%s AS %s%s)", expression, streq(type, "time") ? "TIME" : "DATETIME",
                         strchrnul(full_type, '('));
    if (streq(type, "decimal"))
        return xasprintf("CAST(%s AS %.*s)", expression, (int) strcspn(full_type, " "), full_type);
    if (streq(type, "float"))
        return xasprintf("CAST(%s AS FLOAT)", expression);
    if (strv_contains(STRV("tinyint", "smallint", "mediumint", "int", "bigint"), type))
        return xasprintf("ROUND(%s)", expression);
    return TAKE_PTR(expression);
}

/* Adds nothing if no zone matters to the column. It may have a collation that does not mix with the
 * expression's. */
static void append_match(Buffer *matches, SqlRows *row, const char *column, const char *expression,
                         char *const *timestamps) {
    _cleanup_buffer_ Buffer unused = {};
    _cleanup_free_ char *match =
        sql_rows_get(row, "character_set_name")
            ? xasprintf("CONVERT(%s USING utf8mb4) <=> CONVERT(%s USING utf8mb4)", column, expression)
            : xasprintf("%s <=> %s", column, expression);

    if (append_in_zone(&unused, match, timestamps, "NULL"))
        buffer_printf(matches, "%s%s", matches->data ? " AND " : "", match);
}

/* Looks at the lines of virtual columns, and of keys that have an expression. */
static bool index_may_depend_on_zone(const char *definition, char *const *timestamps) {
    _cleanup_strv_ char **lines = strv_split(definition, "\n");
    _cleanup_buffer_ Buffer unused = {};

    STRV_FOREACH (line, lines) {
        const char *key = strstr(*line, " KEY `") ?: "";

        if ((strstr(*line, ") VIRTUAL") || strstr(key, " ((") || strstr(key, ",(")) &&
            append_in_zone(&unused, *line, timestamps, "NULL"))
            return true;
    }
    return false;
}

/* The checksum also has the columns that tell rows apart, or else two rows' errors could cancel out. A
 * generated column refers only to those generated ones that come before it. */
int generated_read(Sql *sql, const char *name, const char *definition, Generated *ret, Error *error) {
    _cleanup_free_ char *literal = sql_string(name);
    _cleanup_free_ char *query = xasprintf(
        "SELECT column_name, data_type, column_type, character_set_name, generation_expression != '' AS is_generated,"
        " extra LIKE 'STORED GENERATED%%' AS is_stored FROM information_schema.columns"
        " WHERE table_schema = DATABASE() AND table_name = %s AND (generation_expression != '' OR column_key = 'PRI'"
        " OR data_type IN ('timestamp', 'datetime', 'int', 'bigint')) ORDER BY is_generated, ordinal_position",
        literal);
    _cleanup_(generated_done) Generated generated = {};
    _cleanup_buffer_ Buffer sums = {}, matches = {}, recompute = {};
    _cleanup_(hashmap_freep) Hashmap *virtual = hashmap_new(free);
    _cleanup_rows_ SqlRows *rows = NULL;
    bool has_json = strstr(definition, "` json");

    int r = has_json || strstr(definition, " GENERATED ALWAYS AS ") ? sql_query(sql, query, &rows, error) : 0;
    if (r < 0)
        return r;

    while (rows && sql_rows_next(rows)) {
        _cleanup_free_ char *column = sql_name(strempty(sql_rows_get(rows, "column_name")));
        bool is_generated = sql_rows_get_number(rows, "is_generated");
        _cleanup_free_ char *expression =
            is_generated ? column_expression(rows, column, definition, virtual) : NULL;

        if (is_generated && !sql_rows_get_number(rows, "is_stored")) {
            if (expression && strlen(expression) <= VIRTUAL_SIZE_MAX)
                hashmap_put(virtual, column, TAKE_PTR(expression));
            continue;
        }

        if (streq(sql_rows_get(rows, "data_type"), "timestamp"))
            strv_append(&generated.timestamps, column);
        buffer_printf(&sums, ", IFNULL(CRC32(CAST(%s AS BINARY)), -1)", column);
        if (is_generated)
            buffer_printf(&recompute, "%s%s = DEFAULT", recompute.data ? ", " : "", column);
        if (expression)
            append_match(&matches, rows, column, expression, generated.timestamps);
    }

    if (recompute.data) {
        generated.checksum =
            xasprintf("IFNULL(SUM(CRC32(CONCAT_WS(' '%s))), 0) %% %" PRIu64, sums.data, CHECKSUM_MODULUS);
        generated.matches = matches.data ? buffer_steal(&matches) : NULL;
        generated.recompute = buffer_steal(&recompute);
    }
    generated.prefers_offset = has_json && !index_may_depend_on_zone(definition, generated.timestamps);
    *ret = TAKE_STRUCT(generated);
    return 0;
}

static void add_zone(char ***zones, long minutes) {
    _cleanup_free_ char *zone =
        xasprintf("'%c%02ld:%02ld'", minutes < 0 ? '-' : '+', labs(minutes) / 60, labs(minutes) % 60);

    if (!strv_contains((const char *const *) *zones, zone))
        strv_take(zones, TAKE_PTR(zone));
}

bool generated_zone_is_offset(const char *zone) {
    return zone[1] == '+' || zone[1] == '-';
}

const char *generated_own_zone(char *const *zones) {
    const char *last = zones[strv_length(zones) - 1];

    return generated_zone_is_offset(last) ? zones[0] : last;
}

/* Adds the offsets that the server's zone has had, the latest first. Appends a condition for each change,
 * which holds for a row of mysql.time_zone_name whose zone has made the same. */
static int read_past_offsets(Sql *sql, char ***zones, Buffer *changes, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;
    long later = 0;

    int r = sql_query(
        sql,
        "WITH RECURSIVE past (moment, weeks) AS (SELECT NOW(), 0 UNION ALL"
        " SELECT moment - INTERVAL 1 WEEK, weeks + 1 FROM past WHERE weeks < " WEEKS_BACK ")"
        " SELECT /*+ SET_VAR(cte_max_recursion_depth = 1000) */ weeks, moment, TIMESTAMPDIFF(MINUTE,"
        " moment, CONVERT_TZ(moment, '+00:00', @@global.time_zone)) AS minutes FROM past ORDER BY weeks",
        &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        _cleanup_free_ char *moment = sql_string(strempty(sql_rows_get(rows, "moment")));
        long minutes = strtol(strempty(sql_rows_get(rows, "minutes")), NULL, 10);

        if (*zones && minutes != later)
            buffer_printf(changes,
                          " AND CONVERT_TZ(%1$s, '+00:00', name) = %1$s + INTERVAL %2$ld MINUTE"
                          " AND CONVERT_TZ(%1$s + INTERVAL 1 WEEK, '+00:00', name)"
                          " = %1$s + INTERVAL 1 WEEK + INTERVAL %3$ld MINUTE",
                          moment, minutes, later);
        add_zone(zones, minutes);
        later = minutes;
    }
    return 0;
}

/* The name is looked up by the zone's changes, since SYSTEM means another zone on each machine. */
static int add_named_zone(Sql *loader, const char *changes, char ***zones, Error *error) {
    _cleanup_free_ char *query =
        xasprintf("SELECT name FROM mysql.time_zone_name WHERE TRUE%s ORDER BY name LIMIT 1", changes);
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(loader, query, &rows, error);
    if (r < 0)
        return r;

    if (sql_rows_next(rows))
        strv_take(zones, sql_string(sql_rows_get(rows, "name")));
    return 0;
}

/* After the server's offsets and UTC come the two extremes, since one of them gives any row's date, which
 * keeps the passes few. */
int generated_read_zones(Sql *sql, Sql *loader, char ***ret, Error *error) {
    _cleanup_strv_ char **zones = NULL;
    _cleanup_buffer_ Buffer changes = {};

    int r = read_past_offsets(sql, &zones, &changes, error);
    if (r < 0)
        return r;

    add_zone(&zones, 0);
    add_zone(&zones, OFFSET_MIN);
    add_zone(&zones, OFFSET_MAX);
    for (long minutes = OFFSET_MIN; minutes < OFFSET_MAX; minutes += 60)
        add_zone(&zones, minutes);
    for (long minutes = OFFSET_MIN; minutes < OFFSET_MAX; minutes += OFFSET_STEP)
        add_zone(&zones, minutes);

    r = loader && changes.data ? add_named_zone(loader, changes.data, &zones, error) : 0;
    if (r < 0)
        return r;

    *ret = TAKE_PTR(zones);
    return 0;
}

/* An expression for the index of the first zone that fits a row. The server's own takes the rest, since the
 * comparison may be stricter than the column. */
static char *zone_expression(const Generated *generated, char *const *zones) {
    Buffer text = {};

    buffer_puts(&text, "CASE");
    for (size_t i = 0; zones[i]; i++) {
        buffer_puts(&text, " WHEN ");
        (void) append_in_zone(&text, generated_zone_is_offset(zones[i]) ? generated->matches : "TRUE",
                              generated->timestamps, zones[i]);
        buffer_printf(&text, " THEN %zu", i);
    }
    buffer_puts(&text, " ELSE 0 END");
    return buffer_steal(&text);
}

void generated_plan_done(GeneratedPlan *plan) {
    strv_free(plan->zones);
    strv_free(plan->conditions);
    free(plan->check);
    *plan = (GeneratedPlan){};
}

/* Sets the plan's zones, in the order that they have among all, and its check. */
static int plan_survey(GeneratedPlan *plan, Sql *sql, const Generated *generated, const char *table,
                       const char *condition, char *const *zones, Error *error) {
    _cleanup_free_ char *zone = generated->matches ? zone_expression(generated, zones) : xstrdup("0");
    _cleanup_free_ char *query =
        xasprintf("SELECT %s AS `mysqlop zone`, %s AS `mysqlop sum` FROM %s WHERE %s %s", zone,
                  generated->checksum, table, condition, generated->matches ? "GROUP BY 1 ORDER BY 1" : "");
    _cleanup_rows_ SqlRows *rows = NULL;
    uint64_t sum = 0;

    int r = sql_query(sql, query, &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        uint64_t index = sql_rows_get_number(rows, "mysqlop zone");

        if (generated->matches)
            strv_append(&plan->zones, zones[index < strv_length(zones) ? index : 0]);
        sum += sql_rows_get_number(rows, "mysqlop sum");
    }

    plan->check = xasprintf("(SELECT %s FROM %s WHERE %s) = %" PRIu64, generated->checksum, table, condition,
                            sum % CHECKSUM_MODULUS);
    return 0;
}

int generated_plan(Sql *sql, const Generated *generated, const char *table, const char *condition,
                   char *const *zones, GeneratedPlan *ret, Error *error) {
    _cleanup_(generated_plan_done) GeneratedPlan plan = {};

    int r = generated->checksum ? plan_survey(&plan, sql, generated, table, condition, zones, error) : 0;
    if (r < 0)
        return r;

    /* An index on an expression, or a CHECK, may depend on the zone too. */
    if (!plan.zones)
        strv_append(&plan.zones, generated->prefers_offset ? zones[0] : generated_own_zone(zones));

    size_t count = strv_length(plan.zones);
    _cleanup_free_ char *zone = count > 1 ? zone_expression(generated, plan.zones) : NULL;
    for (size_t i = 0; i < count; i++)
        strv_take(&plan.conditions,
                  zone ? xasprintf("%s AND %s = %zu", condition, zone, i) : xstrdup(condition));

    *ret = TAKE_STRUCT(plan);
    return 0;
}
