/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/import/folder/mydumper.h"

#include "api/mysql/grant.h"
#include "cmd/mysqlopctl/import/dump-file.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/hashmap.h"
#include "lib/base/text.h"
#include "mysql/client/tokens.h"

#define METADATA "metadata"
#define TABLESPACES "all-schema-create-tablespace.sql"
#define DATABASE_SUFFIX "-schema-create.sql"
#define TABLE_SUFFIX "-schema.sql"
#define VIEW_SUFFIX "-schema-view.sql"

/* A file is of the first type whose suffix it has. The files are loaded by their rank: a view may call a
 * function, and a trigger must not fire for the dump's own rows. */
typedef struct FileType {
    const char *suffix;
    PartKind kind;
    unsigned rank;
} FileType;

#define RANK_MAX 6

static const FileType file_types[] = {
    {TABLESPACES, PART_OTHER, 0},
    {DATABASE_SUFFIX, PART_DATABASE, 0},
    {"-schema-sequence.sql", PART_OTHER, 1},
    {TABLE_SUFFIX, PART_TABLE, 2},
    {"-schema-post.sql", PART_PROGRAMS, 4},
    {VIEW_SUFFIX, PART_OTHER, 5},
    {"-schema-triggers.sql", PART_PROGRAMS, RANK_MAX},
    {".sql", PART_ROWS, 3},
};

bool mydumper_is_folder(const DumpFolder *folder) {
    return dump_folder_has(folder, METADATA) || dump_folder_has(folder, METADATA ".partial");
}

static int check_finished(const DumpFolder *folder, Error *error) {
    _cleanup_free_ char *text = NULL;

    if (dump_folder_has(folder, METADATA)) {
        int r = dump_folder_read_file(folder, METADATA, &text, error);
        if (r < 0)
            return r;
    }

    if (!strstr(strempty(text), "Finished dump at"))
        return error_set(
            error, -EBADMSG,
            "it is cut short: mydumper has not finished it. If that is on purpose, add --partial");
    return 0;
}

static char *strip_suffix(const char *name, const char *suffix) {
    return xstrndup(name, strlen(name) - strlen(suffix));
}

static char *strip_compression(const char *name) {
    STRV_FOREACH (suffix, STRV(".gz", ".zst", ".xz", ".bz2", ".lz4"))
        if (text_has_suffix(name, *suffix))
            return strip_suffix(name, *suffix);
    return xstrdup(name);
}

/* Adds a file of SQL to the map, under its name without the compression's suffix. */
static int add_file(Hashmap *files, const char *name, Error *error) {
    _cleanup_free_ char *plain = strip_compression(name);

    if (text_has_suffix(plain, ".dat"))
        return error_set(error, -EOPNOTSUPP,
                         "%s has rows for LOAD DATA. Dump again without --load-data, --csv and --format",
                         name);
    if (!text_has_suffix(plain, ".sql")) {
        /* Such as a table that was encrypted with --exec-per-thread. Passing over it would lose rows. */
        const char *extension = strrchr(plain, '.');
        if (extension && extension - plain > 4 && strncmp(extension - 4, ".sql", 4) == 0 &&
            !text_has_suffix(plain, "-metadata") && !text_has_suffix(plain, "-checksum"))
            return error_set(error, -EOPNOTSUPP,
                             "%s has an unknown suffix. Make it plain SQL, or move it away", name);
        return 0;
    }

    if (hashmap_contains(files, plain))
        return error_set(error, -EBADMSG, "it has both %s and %s. Move one of them away",
                         (char *) hashmap_get(files, plain), name);
    hashmap_put(files, plain, xstrdup(name));
    return 0;
}

/* macOS puts a hidden file beside each one that it copies. */
static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static int find_files(const DumpFolder *folder, Hashmap *files, Error *error) {
    struct dirent **entries;
    int r = 0;

    int count = scandirat(folder->fd, ".", &entries, is_visible, versionsort);
    if (count < 0)
        return error_wrap(error, errno_negative(), "cannot list its files");

    for (int i = 0; i < count; i++) {
        if (r >= 0)
            r = add_file(files, entries[i]->d_name, error);
        free(entries[i]);
    }
    free(entries);
    return r;
}

/* Finds the name in the file's CREATE DATABASE. */
static int read_database_name(const DumpFolder *folder, const char *file, char **ret, Error *error) {
    _cleanup_(dump_file_done) DumpFile dump = {};
    _cleanup_(statement_done) Statement statement = {};

    _cleanup_close_ int fd = dump_folder_open_file(folder, file, error);
    if (fd < 0)
        return fd;

    int r = dump_file_open(fd, ";", &dump, error);
    if (r < 0)
        return r;

    while ((r = dump_file_next(&dump, &statement, error)) > 0) {
        _cleanup_tokens_ Tokens tokens = tokens_read(&statement.text, false, 6);
        size_t name = token_is(&tokens, 2, "IF") ? 5 : 2;

        if (token_is(&tokens, 0, "CREATE") && token_is(&tokens, 1, "DATABASE") && name < tokens.count) {
            *ret = token_text(&tokens, name);
            return 0;
        }
    }
    return r < 0 ? r : error_set(error, -EBADMSG, "it has no CREATE DATABASE");
}

/* Maps the start of the files' names to the databases. */
static int find_databases(const DumpFolder *folder, Hashmap *files, Hashmap *databases, Error *error) {
    HASHMAP_FOREACH (file, files) {
        char *database;

        if (!text_has_suffix(file.key, DATABASE_SUFFIX))
            continue;

        int r = read_database_name(folder, file.value, &database, error);
        if (r < 0)
            return error_wrap(error, r, "%s", (char *) file.value);

        _cleanup_free_ char *prefix = strip_suffix(file.key, DATABASE_SUFFIX);
        hashmap_put(databases, prefix, database);
    }
    return 0;
}

/* `stem` is a file's name without its type's suffix. Old versions leave the dots in a database's name, so the
 * longest known start counts. A dump without schemas has only the files' names to go by. */
static int find_database_of(Hashmap *databases, const char *stem, char **ret, Error *error) {
    _cleanup_free_ char *prefix = xstrdup(stem);

    for (char *dot; !hashmap_contains(databases, prefix) && (dot = strrchr(prefix, '.'));)
        *dot = '\0';

    const char *database = hashmap_get(databases, prefix);
    if (!database && text_skip_prefix(prefix, "mydumper_"))
        return error_set(error, -EBADMSG, "its file %s" DATABASE_SUFFIX " is missing", prefix);

    *ret = xstrdup(database ?: prefix);
    return 0;
}

static int add_part(DumpFolder *folder, Hashmap *files, Hashmap *databases, const char *plain,
                    const FileType *type, Error *error) {
    _cleanup_free_ char *stem = strip_suffix(plain, type->suffix), *database = NULL;
    _cleanup_free_ char *view = xasprintf("%s" VIEW_SUFFIX, stem);
    PartKind kind = type->kind == PART_TABLE && hashmap_contains(files, view) ? PART_STAND_IN : type->kind;

    if (!streq(plain, TABLESPACES)) {
        int r = find_database_of(databases, stem, &database, error);
        if (r < 0)
            return r;
    }

    /* Of MySQL's own databases, only the grant tables matter. */
    if (database_is_system(database) &&
        !(streq(database, "mysql") && (kind == PART_TABLE || kind == PART_ROWS)))
        return 0;
    return dump_folder_add(folder, kind, hashmap_get(files, plain), database, error);
}

static const FileType *find_type(const char *plain) {
    const FileType *type = file_types;

    while (!text_has_suffix(plain, type->suffix))
        type++;
    return type;
}

int mydumper_list(DumpFolder *folder, bool partial, Error *error) {
    _cleanup_(hashmap_freep) Hashmap *files = hashmap_new(free), *databases = hashmap_new(free);

    int r = partial ? 0 : check_finished(folder, error);
    if (r < 0)
        return r;

    r = find_files(folder, files, error);
    if (r < 0)
        return r;

    r = find_databases(folder, files, databases, error);
    if (r < 0)
        return r;

    for (unsigned rank = 0; rank <= RANK_MAX; rank++)
        HASHMAP_FOREACH (file, files) {
            const FileType *type = find_type(file.key);

            r = type->rank == rank ? add_part(folder, files, databases, file.key, type, error) : 0;
            if (r < 0)
                return r;
        }
    return 0;
}
