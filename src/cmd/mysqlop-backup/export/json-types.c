/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/export/json-types.h"

#include <ctype.h>
#include <inttypes.h>

#include "lib/base/alloc.h"
#include "lib/base/base64.h"
#include "lib/base/hashmap.h"
#include "lib/base/json.h"
#include "lib/base/text.h"

/* MySQL changes a time of more hours when it puts it into a document. */
#define HOURS_MAX 31

/* Each takes mysqld about 70 KiB. */
#define SUBQUERIES_MAX 256

/* MySQL's numbers of column types. */
#define TYPE_VARBINARY 15
#define TYPE_BIT 16
#define TYPE_TINYBLOB 249
#define TYPE_BLOB 252
#define TYPE_BINARY 254

typedef struct Level {
    size_t start; /* the size of the path that leads to this array or object */
    size_t index;
    bool is_array;
} Level;

struct JsonTypes {
    Hashmap *strings; /* the paths that were found and have not come up yet, with each key in quotes */
    Buffer path;
    Level *levels;
    size_t depth, subqueries;
    bool expects_key, has_lost;
};

char *json_types_expression(const char *column) {
    return xasprintf(
        "JSON_ARRAY(JSON_SEARCH(%s, 'all', '____-__-__'), JSON_SEARCH(%s, 'all', '%%:__:__.______'),"
        " JSON_SEARCH(%s, 'all', 'base64:type%%'))",
        column, column, column);
}

/* MySQL quotes a key in a path as in a document, but only if it is no identifier. */
static void add_path(JsonTypes *types, const char *path) {
    _cleanup_buffer_ Buffer quoted = {};

    for (const char *p = path; p && *p;) {
        size_t size = 1;

        if (*p == '.' && p[1] != '"') {
            size += strcspn(p + 1, ".[");
            buffer_printf(&quoted, ".\"%.*s\"", (int) size - 1, p + 1);
        } else {
            for (bool is_open = *p == '"'; is_open && p[size]; size++) {
                is_open = p[size] != '"';
                size += p[size] == '\\' && p[size + 1];
            }
            buffer_append(&quoted, p, size);
        }
        p += size;
    }
    if (quoted.data)
        hashmap_put(types->strings, quoted.data, types);
}

JsonTypes *json_types_new(const char *found) {
    JsonTypes *types = new0(JsonTypes, 1);
    _cleanup_json_ Json *results = NULL;

    types->strings = hashmap_new(NULL);
    types->has_lost = json_parse(found, strlen(found), &results, NULL) < 0;
    buffer_puts(&types->path, "$");

    /* A result is null, one path, or an array of them. */
    JSON_ARRAY_FOREACH (result, results) {
        add_path(types, json_as_string(result));
        JSON_ARRAY_FOREACH (path, result)
            add_path(types, json_as_string(path));
    }
    return types;
}

void json_types_free(JsonTypes *types) {
    if (!types)
        return;

    hashmap_free(types->strings);
    buffer_done(&types->path);
    free(types->levels);
    free(types);
}

void json_types_step(JsonTypes *types, char punctuation) {
    if (punctuation == '{' || punctuation == '[') {
        types->levels = xreallocarray(types->levels, types->depth + 1, sizeof(Level));
        types->levels[types->depth++] = (Level){types->path.size, .is_array = punctuation == '['};
    } else if (types->depth == 0 || !strchr(",]}", punctuation))
        return;

    Level *level = &types->levels[types->depth - 1];
    bool closes = punctuation == '}' || punctuation == ']';

    types->path.size = level->start;
    types->expects_key = !closes && !level->is_array;
    if (closes)
        types->depth--;
    else if (level->is_array)
        buffer_printf(&types->path, "[%zu]", level->index++);
}

/* In the shape, 0 stands for any digit. */
static bool has_shape(const char *value, const char *shape) {
    for (; *shape; value++, shape++)
        if (*shape == '0' ? !isdigit((unsigned char) *value) : *value != *shape)
            return false;
    return !*value;
}

/* Only a column gives a binary string another type than VARBINARY. */
static void append_from_column(Buffer *text, const char *source, const char *type) {
    buffer_printf(text, "(SELECT CAST(v AS JSON) FROM JSON_TABLE(%s, '$' COLUMNS (v %s PATH '$')) AS t)",
                  source, type);
}

static bool append_bits(Buffer *text, const char *data, size_t size) {
    uint64_t number = 0;

    if (size == 0 || size > sizeof(number))
        return false;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | (uint8_t) data[i];

    _cleanup_free_ char *source = xasprintf("'%" PRIu64 "'", number), *type = xasprintf("BIT(%zu)", size * 8);
    append_from_column(text, source, type);
    return true;
}

/* The value is TYPE:BASE64, whose line breaks are still escaped. */
static bool append_binary(JsonTypes *types, Buffer *text, char *value) {
    static const char *const blobs[] = {"TINYBLOB", "MEDIUMBLOB", "LONGBLOB", "BLOB"};
    _cleanup_buffer_ Buffer digits = {};
    _cleanup_free_ char *data = NULL;
    size_t size;

    unsigned long type = strtoul(value, &value, 10);
    if (*value++ != ':' || (type != TYPE_VARBINARY && ++types->subqueries > SUBQUERIES_MAX))
        return false;

    for (; *value; value++)
        if (text_skip_prefix(value, "\\n"))
            value++;
        else
            buffer_append(&digits, value, 1);
    if (base64_decode(strempty(digits.data), &data, &size) < 0)
        return false;
    if (type == TYPE_BIT)
        return append_bits(text, data, size);

    _cleanup_free_ char *hex = text_hex(data, size), *fixed = xasprintf("BINARY(%zu)", size);
    _cleanup_free_ char *source = xasprintf("CAST(X'%s' AS JSON)", hex);
    if (type == TYPE_VARBINARY)
        buffer_puts(text, source);
    else if (type == TYPE_BINARY && size <= UINT8_MAX)
        append_from_column(text, source, fixed);
    else if (type >= TYPE_TINYBLOB && type <= TYPE_BLOB)
        append_from_column(text, source, blobs[type - TYPE_TINYBLOB]);
    else
        return false;
    return true;
}

static bool append_typed(JsonTypes *types, Buffer *text, char *value) {
    const char *hours = value + (*value == '-'), *type = NULL;

    if (text_skip_prefix(value, "base64:type")) {
        bool is_known = append_binary(types, text, value + strlen("base64:type"));

        types->has_lost = types->has_lost || !is_known;
        return is_known;
    }

    if (has_shape(value, "0000-00-00"))
        type = "DATE";
    else if (has_shape(value, "0000-00-00 00:00:00.000000"))
        type = "TIMESTAMP";
    else if (!has_shape(hours, "00:00:00.000000") && !has_shape(hours, "000:00:00.000000"))
        return false;
    else if (strtoul(hours, NULL, 10) <= HOURS_MAX)
        type = "TIME";

    if (type)
        buffer_printf(text, "%s'%s'", type, value);
    types->has_lost = types->has_lost || !type;
    return type;
}

bool json_types_append(JsonTypes *types, Buffer *text, const char *string, size_t size) {
    if (types->expects_key) {
        buffer_puts(&types->path, ".");
        buffer_append(&types->path, string, size);
        types->expects_key = false;
        return false;
    }
    if (size < 2 || hashmap_remove(types->strings, types->path.data))
        return false;

    _cleanup_free_ char *value = xstrndup(string + 1, size - 2);
    return append_typed(types, text, value);
}

bool json_types_are_exact(const JsonTypes *types) {
    return !types->has_lost && hashmap_size(types->strings) == 0;
}
