/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/redis/aof.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/file.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"

#define FILE_PREFIX "appendonly.aof."
#define MANIFEST_SIZE_MAX MIB
#define LINE_LENGTH_MAX 1024
#define COMMAND_LENGTH_MAX 256

#define RDB_END 0xff
#define RDB_CHECKSUM_SIZE 8
#define RDB_POLYNOMIAL UINT64_C(0x95ac9329ac4bc9b5) /* CRC-64/Jones, reflected */

void aof_done(Aof *aof) {
    ARRAY_FOREACH (file, aof->files, aof->n_files)
        free(file->name);
    free(aof->files);
    free(aof->new_manifest);
    free(aof->unreadable);
    *aof = (Aof){};
}

/* Reads a line of printable text that ends in CRLF. Returns its length including the CRLF, or 0 if there is
 * no such line. */
static size_t read_line(FILE *stream, char line[LINE_LENGTH_MAX]) {
    for (size_t length = 0; length < LINE_LENGTH_MAX; length++) {
        int c = getc_unlocked(stream);

        if (c == '\r') {
            line[length] = '\0';
            return getc_unlocked(stream) == '\n' ? length + 2 : 0;
        }
        if (!isprint(c))
            return 0;
        line[length] = (char) c;
    }
    return 0;
}

/* Reads one argument and advances the offset. The start of the argument is left in word. */
static bool read_argument(FILE *stream, uint64_t size, uint64_t *offset, char word[COMMAND_LENGTH_MAX],
                          uint64_t *ret_length) {
    char line[LINE_LENGTH_MAX];
    uint64_t length;

    size_t header = read_line(stream, line);
    if (header == 0 || line[0] != '$' || text_to_u64(line + 1, &length) < 0 || length > size - *offset)
        return false;

    size_t start = MIN(length, (uint64_t) COMMAND_LENGTH_MAX - 1);
    if (fread_unlocked(word, 1, start, stream) != start)
        return false;
    word[start] = '\0';
    if (length > start && fseeko(stream, (off_t) (length - start), SEEK_CUR) < 0)
        return false;
    if (read_line(stream, line) != 2)
        return false;

    *offset += header + length + 2;
    *ret_length = length;
    return true;
}

/* Reads one command and advances the offset. The name is empty for an annotation, such as a timestamp. */
static bool read_command(FILE *stream, uint64_t size, uint64_t *offset, char name[COMMAND_LENGTH_MAX]) {
    char line[LINE_LENGTH_MAX], word[COMMAND_LENGTH_MAX];
    uint64_t count, length;

    size_t header = read_line(stream, line);
    if (header == 0)
        return false;

    *offset += header;
    name[0] = '\0';
    if (line[0] == '#')
        return true;
    if (line[0] != '*' || text_to_u64(line + 1, &count) < 0 || count == 0)
        return false;

    if (!read_argument(stream, size, offset, name, &length) || length == 0 || length >= COMMAND_LENGTH_MAX)
        return false;
    for (size_t i = 0; i < length; i++)
        if (!isgraph((unsigned char) name[i]))
            return false;

    while (--count > 0)
        if (!read_argument(stream, size, offset, word, &length))
            return false;
    return true;
}

/* Returns the offset after the last complete command that is outside MULTI and EXEC. */
static uint64_t measure_commands(FILE *stream, uint64_t size) {
    char name[COMMAND_LENGTH_MAX];
    uint64_t offset = 0, good = 0;
    bool in_transaction = false;

    while (read_command(stream, size, &offset, name)) {
        if (strcasecmp(name, "MULTI") == 0)
            in_transaction = true;
        if (strcasecmp(name, "EXEC") == 0)
            in_transaction = false;
        if (!in_transaction)
            good = offset;
    }
    return good;
}

/* Returns the offset at which the snapshot ends, or 0 if it is corrupt. A snapshot ends with the byte RDB_END
 * and the CRC of everything before the CRC. A running CRC becomes 0 once it has taken in its own value, so
 * the end can be found without parsing the keys. */
static uint64_t measure_snapshot(FILE *stream) {
    uint64_t table[256], checksum = 0, last_bytes = 0, offset = 0;

    for (unsigned byte = 0; byte < ELEMENTSOF(table); byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? RDB_POLYNOMIAL : 0);
    }

    for (int c; (c = getc_unlocked(stream)) != EOF;) {
        bool follows_mark = last_bytes >> 8 * (RDB_CHECKSUM_SIZE - 1) == RDB_END;

        checksum = table[(checksum ^ (unsigned) c) & 0xff] ^ checksum >> 8;
        last_bytes = last_bytes << 8 | (unsigned) c;
        offset++;
        if (checksum == 0 && follows_mark)
            return offset;
    }
    return 0;
}

static int file_inspect(Aof *aof, AofFile *file, const char *directory, AofSnapshotCheck check,
                        const void *userdata, Error *error) {
    _cleanup_free_ char *path = xasprintf("%s/%s", directory, file->name);
    _cleanup_(fclosep) FILE *stream = fopen(path, "re");
    struct stat status;

    if (!stream && errno == ENOENT) {
        file->missing = true;
        if (file->base)
            aof->unreadable = xasprintf("%s is missing", file->name);
        return 0;
    }
    if (!stream || fstat(fileno(stream), &status) < 0)
        return error_wrap(error, errno_negative(), "cannot open %s", path);

    /* A base without our prefix dates from before Redis 7. It may be a snapshot followed by commands, and is
     * not checked. */
    bool snapshot = text_has_suffix(file->name, ".rdb");
    file->size = file->good_size = (uint64_t) status.st_size;
    if (snapshot)
        file->good_size = measure_snapshot(stream);
    else if (text_skip_prefix(file->name, FILE_PREFIX))
        file->good_size = measure_commands(stream, file->size);
    if (ferror(stream))
        return error_wrap(error, -EIO, "cannot read %s", path);

    if (snapshot && file->good_size == 0) {
        if (check(path, userdata))
            file->good_size = file->size;
        else
            aof->unreadable = xasprintf("the snapshot %s is cut short or corrupt", file->name);
    }
    return 0;
}

static void file_add(Aof *aof, const char *name, uint64_t sequence, bool base) {
    aof->files = xreallocarray(aof->files, aof->n_files + 1, sizeof(AofFile));
    aof->files[aof->n_files++] = (AofFile){.name = xstrdup(name), .sequence = sequence, .base = base};
}

static int file_compare(const void *first, const void *second) {
    const AofFile *a = first, *b = second;

    if (a->base != b->base)
        return a->base ? -1 : 1;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

/* appendonly.aof.SEQUENCE.base.rdb, .base.aof or .incr.aof */
static bool name_parse(const char *name, uint64_t *ret_sequence, bool *ret_base) {
    const char *number = text_skip_prefix(name, FILE_PREFIX);
    char *suffix = NULL;

    if (!number || !isdigit((unsigned char) *number))
        return false;

    *ret_sequence = strtoull(number, &suffix, 10);
    *ret_base = streq(suffix, ".base.rdb") || streq(suffix, ".base.aof");
    return *ret_base || streq(suffix, ".incr.aof");
}

static int directory_list(const char *directory, Aof *found, Error *error) {
    _cleanup_(closedirp) DIR *stream = opendir(directory);

    if (!stream)
        return errno == ENOENT ? 0 : error_wrap(error, errno_negative(), "cannot list %s", directory);

    for (const struct dirent *entry; (entry = readdir(stream));) {
        uint64_t sequence;
        bool base;

        if (name_parse(entry->d_name, &sequence, &base))
            file_add(found, entry->d_name, sequence, base);
    }
    if (found->n_files > 0)
        qsort(found->files, found->n_files, sizeof(AofFile), file_compare);
    return 0;
}

/* "file NAME seq NUMBER type LETTER", and whatever pairs a newer server adds. */
static bool manifest_parse_line(Aof *listed, const char *line) {
    _cleanup_strv_ char **words = strv_split(line, " \r");
    const char *name = NULL, *type = NULL;
    uint64_t sequence = 0, named_sequence;
    bool named_base;

    size_t count = strv_length(words);
    if (count % 2 != 0 || strlen(line) >= LINE_LENGTH_MAX)
        return false;

    for (size_t i = 0; i < count; i += 2) {
        if (streq(words[i], "file"))
            name = words[i + 1];
        if (streq(words[i], "type"))
            type = words[i + 1];
        if (streq(words[i], "seq") && text_to_u64(words[i + 1], &sequence) < 0)
            return false;
    }
    if (!name || !type || sequence == 0)
        return false;
    if (streq(type, "h")) /* a history file, which the server is about to delete */
        return true;

    bool base = streq(type, "b");
    if (!base && !streq(type, "i"))
        return false;
    if (!(base && streq(name, "appendonly.aof")) &&
        (!name_parse(name, &named_sequence, &named_base) || named_base != base || named_sequence != sequence))
        return false;

    /* Only the first file may be a base, and the others have to be in ascending order. */
    file_add(listed, name, sequence, base);
    if (listed->n_files == 1)
        return true;
    return !base &&
           file_compare(&listed->files[listed->n_files - 2], &listed->files[listed->n_files - 1]) < 0;
}

static bool manifest_parse(Aof *listed, char *text, size_t size) {
    if (size == 0 || strlen(text) != size || text[size - 1] != '\n')
        return false;

    text[size - 1] = '\0';
    while (text) {
        const char *line = strsep(&text, "\n");

        if (*line != '#' && !manifest_parse_line(listed, line))
            return false;
    }
    return listed->n_files > 0;
}

/* A manifest that has lost whole lines still parses, so it is compared with the directory. A file that the
 * manifest does not list is normal in only three cases: the file is older than the listed ones, it comes with
 * a newer base that an interrupted rewrite had no time to list, or it is empty. */
static bool manifest_is_complete(const Aof *listed, const Aof *found, const char *directory) {
    const AofFile *first = &listed->files[0], *last = &listed->files[listed->n_files - 1];

    ARRAY_FOREACH (file, found->files, found->n_files) {
        _cleanup_free_ char *path = xasprintf("%s/%s", directory, file->name);
        struct stat status;

        if (file->base && (!first->base || file->sequence > first->sequence))
            return first->base;
        if (!file->base && file_compare(file, last) > 0 && stat(path, &status) == 0 && status.st_size > 0)
            return false;
    }
    return true;
}

/* After a rewrite, the server deletes the old base last. So if there is only one base, none of the files is a
 * leftover, and the manifest has to list them all. */
static void manifest_rebuild(Aof *found) {
    _cleanup_buffer_ Buffer text = {};
    size_t n_bases = 0;

    ARRAY_FOREACH (file, found->files, found->n_files) {
        n_bases += file->base;
        buffer_printf(&text, "file %s seq %" PRIu64 " type %c\n", file->name, file->sequence,
                      file->base ? 'b' : 'i');
    }

    if (n_bases == 1)
        found->new_manifest = buffer_steal(&text);
    else
        found->unreadable = xasprintf(AOF_MANIFEST " is damaged, and there are %zu base files", n_bases);
}

static int files_find(const char *directory, Aof *ret, Error *error) {
    _cleanup_free_ char *path = xasprintf("%s/" AOF_MANIFEST, directory), *text = NULL;
    _cleanup_(aof_done) Aof found = {}, listed = {};
    size_t size = 0;

    int r = directory_list(directory, &found, error);
    if (r < 0)
        return r;

    r = file_read(path, MANIFEST_SIZE_MAX, &text, &size);
    if (r < 0 && r != -ENOENT && r != -EFBIG)
        return error_wrap(error, r, "cannot read %s", path);

    if (r >= 0 && manifest_parse(&listed, text, size) && manifest_is_complete(&listed, &found, directory)) {
        *ret = TAKE_STRUCT(listed);
        return 0;
    }

    if (r != -ENOENT || found.n_files > 0)
        manifest_rebuild(&found);
    *ret = TAKE_STRUCT(found);
    return 0;
}

int aof_inspect(const char *directory, AofSnapshotCheck check, const void *userdata, Aof *ret, Error *error) {
    _cleanup_(aof_done) Aof aof = {};

    int r = files_find(directory, &aof, error);
    if (r < 0)
        return r;

    for (size_t i = 0; i < aof.n_files && !aof.unreadable; i++) {
        r = file_inspect(&aof, &aof.files[i], directory, check, userdata, error);
        if (r < 0)
            return r;
    }

    *ret = TAKE_STRUCT(aof);
    return 0;
}
