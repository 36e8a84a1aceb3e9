/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/import/folder/folder.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "api/mysql/grant.h"
#include "cmd/mysqlopctl/import/decompressor.h"
#include "lib/base/alloc.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"

#define DESCRIPTION_SIZE_MAX (64 * MIB)

int dump_folder_open(const char *path, DumpFolder *ret) {
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return errno_negative();

    *ret = (DumpFolder){.fd = fd, .character_set = "utf8mb4"};
    return 0;
}

void dump_folder_done(DumpFolder *folder) {
    ARRAY_FOREACH (part, folder->parts, folder->count) {
        free(part->name);
        free(part->database);
        json_unref(part->table);
    }
    free(folder->parts);
    strv_free(folder->databases);
    closep(&folder->fd);
    *folder = (DumpFolder){.fd = -1};
}

/* A name may come from the dump's own description, and must not lead out of the folder. */
static int stat_file(const DumpFolder *folder, const char *name, struct stat *ret, Error *error) {
    if (strchr(name, '/'))
        return error_set(error, -EBADMSG, "it names the file %s, which is not in the folder", name);

    int r = fstatat(folder->fd, name, ret, 0) < 0 ? errno_negative() : 0;
    if (r == -ENOENT)
        return error_set(error, -EBADMSG, "its file %s is missing", name);
    if (r < 0)
        return error_wrap(error, r, "cannot open %s", name);
    if (!S_ISREG(ret->st_mode))
        return error_set(error, -EBADMSG, "%s is not a regular file", name);
    return 0;
}

bool dump_folder_has(const DumpFolder *folder, const char *name) {
    struct stat st;

    return stat_file(folder, name, &st, NULL) >= 0;
}

int dump_folder_open_file(const DumpFolder *folder, const char *name, Error *error) {
    struct stat st;

    int r = stat_file(folder, name, &st, error);
    if (r < 0)
        return r;

    int fd = openat(folder->fd, name, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_wrap(error, errno_negative(), "cannot open %s", name);
    return fd;
}

int dump_folder_read_file(const DumpFolder *folder, const char *name, char **ret, Error *error) {
    _cleanup_(decompressor_freep) Decompressor *file = NULL;
    _cleanup_buffer_ Buffer text = {};

    _cleanup_close_ int fd = dump_folder_open_file(folder, name, error);
    if (fd < 0)
        return fd;

    int r = decompressor_new(fd, &file, error);
    if (r < 0)
        return error_wrap(error, r, "%s", name);

    while ((r = decompressor_read(file, &text, error)) > 0)
        if (text.size > DESCRIPTION_SIZE_MAX)
            return error_set(error, -EFBIG, "%s is larger than 64 MiB", name);
    if (r < 0)
        return error_wrap(error, r, "%s", name);

    if (text_skip_prefix(text.data, BYTE_ORDER_MARK))
        buffer_consume(&text, strlen(BYTE_ORDER_MARK));
    *ret = buffer_steal(&text);
    return 0;
}

int dump_folder_add(DumpFolder *folder, PartKind kind, const char *name, const char *database, Error *error) {
    struct stat st;

    int r = stat_file(folder, name, &st, error);
    if (r < 0)
        return r;

    folder->parts = xreallocarray(folder->parts, folder->count + 1, sizeof(DumpPart));
    folder->parts[folder->count++] = (DumpPart){
        .kind = kind,
        .name = xstrdup(name),
        .database = xstrdup(database),
        .size = (uint64_t) st.st_size,
        .expected_size = -1,
    };
    folder->size += (uint64_t) st.st_size;

    if (database && !database_is_system(database) &&
        !strv_contains((const char *const *) folder->databases, database))
        strv_append(&folder->databases, database);
    return 0;
}
