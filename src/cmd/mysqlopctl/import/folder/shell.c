/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/import/folder/shell.h"

#include "api/mysql/grant.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define DESCRIPTION "@.json"
#define COMPLETION "@.done.json"
#define USERS "@.users.sql"

/* The tables and views of all databases are gone through once for each of these, in this order. */
typedef enum Pass {
    PASS_DEFINITIONS,
    PASS_ROWS,
    PASS_VIEWS_AND_TRIGGERS,
    PASS_COUNT,
} Pass;

bool shell_is_folder(const DumpFolder *folder) {
    return dump_folder_has(folder, DESCRIPTION);
}

static int read_description(const DumpFolder *folder, const char *basename, Json **ret, Error *error) {
    _cleanup_free_ char *name = xasprintf("%s.json", basename), *text = NULL;

    int r = dump_folder_read_file(folder, name, &text, error);
    if (r < 0)
        return r;

    r = json_parse(text, strlen(text), ret, error);
    if (r < 0)
        return error_wrap(error, r, "%s", name);
    return 0;
}

/* The start of the names of the files for a database, table or view that the description lists. */
static const char *find_basename(Json *description, Json *name) {
    return strempty(json_get_string(description, "basenames", strempty(json_as_string(name))));
}

static int add_sql(DumpFolder *folder, PartKind kind, const char *basename, const char *extension,
                   const char *database, Error *error) {
    _cleanup_free_ char *name = xasprintf("%s.%s", basename, extension);

    return dump_folder_add(folder, kind, name, database, error);
}

static int add_chunk(DumpFolder *folder, const char *name, const char *database, Json *table,
                     Json *completion, Error *error) {
    int r = dump_folder_add(folder, PART_TSV, name, database, error);
    if (r < 0)
        return r;

    DumpPart *part = &folder->parts[folder->count - 1];
    part->table = json_ref(json_get(table, "options"));
    part->expected_size = json_as_int(json_get(completion, "chunkFileBytes", name), -1);
    return 0;
}

/* The rows are in one file, or in numbered ones of which the last has two @ in front of its number. */
static int add_chunks(DumpFolder *folder, const char *basename, const char *database, Json *table,
                      Json *completion, Error *error) {
    const char *extension = strempty(json_get_string(table, "extension"));
    _cleanup_free_ char *whole = xasprintf("%s.%s", basename, extension);

    if (dump_folder_has(folder, whole))
        return add_chunk(folder, whole, database, table, completion, error);

    for (unsigned number = 0;; number++) {
        _cleanup_free_ char *name = xasprintf("%s@%u.%s", basename, number, extension);
        _cleanup_free_ char *last = xasprintf("%s@@%u.%s", basename, number, extension);

        if (dump_folder_has(folder, last))
            return add_chunk(folder, last, database, table, completion, error);
        if (!completion && !dump_folder_has(folder, name))
            return 0;

        int r = add_chunk(folder, json_get(completion, "chunkFileBytes", last) ? last : name, database, table,
                          completion, error);
        if (r < 0)
            return r;
    }
}

static int add_rows(DumpFolder *folder, const char *basename, const char *database, Json *table,
                    Json *completion, Error *error) {
    if (!json_as_bool(json_get(table, "includesData"), true))
        return 0;
    if (json_length(json_get(table, "partitions")) == 0)
        return add_chunks(folder, basename, database, table, completion, error);

    JSON_ARRAY_FOREACH (partition, json_get(table, "partitions")) {
        int r = add_chunks(folder, find_basename(table, partition), database, table, completion, error);
        if (r < 0)
            return r;
    }
    return 0;
}

static int add_table(DumpFolder *folder, Pass pass, const char *basename, const char *database,
                     Json *completion, Error *error) {
    _cleanup_json_ Json *table = NULL;

    int r = read_description(folder, basename, &table, error);
    if (r < 0)
        return r;

    if (pass == PASS_DEFINITIONS && json_as_bool(json_get(table, "includesDdl"), true))
        return add_sql(folder, PART_TABLE, basename, "sql", database, error);
    if (pass == PASS_ROWS)
        return add_rows(folder, basename, database, table, completion, error);
    if (pass == PASS_VIEWS_AND_TRIGGERS && json_length(json_get(table, "triggers")) > 0)
        return add_sql(folder, PART_OTHER, basename, "triggers.sql", database, error);
    return 0;
}

static int add_database(DumpFolder *folder, Pass pass, const char *basename, const char *database,
                        Json *completion, Error *error) {
    _cleanup_json_ Json *schema = NULL;

    /* The accounts are in a file of their own. */
    if (!database || database_is_system(database))
        return 0;

    int r = read_description(folder, basename, &schema, error);
    if (r < 0)
        return r;

    /* This file also has the routines and events. */
    if (pass == PASS_DEFINITIONS && json_as_bool(json_get(schema, "includesDdl"), true)) {
        r = add_sql(folder, PART_DATABASE, basename, "sql", database, error);
        if (r < 0)
            return r;
    }

    JSON_ARRAY_FOREACH (table, json_get(schema, "tables")) {
        r = add_table(folder, pass, find_basename(schema, table), database, completion, error);
        if (r < 0)
            return r;
    }

    JSON_ARRAY_FOREACH (view, json_get(schema, "views")) {
        if (pass == PASS_DEFINITIONS)
            r = add_sql(folder, PART_STAND_IN, find_basename(schema, view), "pre.sql", database, error);
        else if (pass == PASS_VIEWS_AND_TRIGGERS)
            r = add_sql(folder, PART_OTHER, find_basename(schema, view), "sql", database, error);
        if (r < 0)
            return r;
    }
    return 0;
}

static int read_settings(DumpFolder *folder, Json *dump, Error *error) {
    static const char *const character_sets[] = {"utf8mb4", "utf8mb3", "utf8", "latin1", "binary"};
    const char *version = strempty(json_get_string(dump, "version"));

    if (!text_skip_prefix(version, "1.") && !text_skip_prefix(version, "2."))
        return error_set(error, -EOPNOTSUPP,
                         "its format has the unknown version \"%s\". Dump again with mysqldump", version);

    int index = text_lookup(character_sets, ELEMENTSOF(character_sets),
                            strempty(json_get_string(dump, "defaultCharacterSet")));
    if (index < 0)
        return error_set(error, -EOPNOTSUPP,
                         "its character set cannot be read safely. Dump again without defaultCharacterSet");

    folder->character_set = character_sets[index];
    folder->in_utc = json_get_bool(dump, "tzUtc");
    folder->partial_revokes = json_get_bool(dump, "partialRevokes");
    return 0;
}

int shell_list(DumpFolder *folder, bool partial, Error *error) {
    _cleanup_json_ Json *dump = NULL, *completion = NULL;

    int r = read_description(folder, "@", &dump, error);
    if (r < 0)
        return r;

    r = read_settings(folder, dump, error);
    if (r < 0)
        return r;

    if (dump_folder_has(folder, COMPLETION))
        r = read_description(folder, "@.done", &completion, error);
    else if (!partial)
        r = error_set(error, -EBADMSG,
                      "it is cut short: it lacks " COMPLETION ". If that is on purpose, add --partial");
    if (r < 0)
        return r;

    for (Pass pass = 0; pass < PASS_COUNT; pass++)
        JSON_ARRAY_FOREACH (schema, json_get(dump, "schemas")) {
            r = add_database(folder, pass, find_basename(dump, schema), json_as_string(schema), completion,
                             error);
            if (r < 0)
                return r;
        }

    if (json_length(json_get(dump, "users")) > 0 || dump_folder_has(folder, USERS))
        return dump_folder_add(folder, PART_OTHER, USERS, NULL, error);
    return 0;
}
