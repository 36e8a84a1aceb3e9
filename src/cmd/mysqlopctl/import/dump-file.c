/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/import/dump-file.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>

#include "lib/base/alloc.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"

#define READ_SIZE (64 * 1024)
#define STATEMENT_SIZE_MAX GIB /* the most that max_allowed_packet can be */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SPACES " \t\r\n\f\v"

#define UTF_16 \
    "is UTF-16, as from a redirection in PowerShell, which garbles data. Dump again with --result-file"

static const struct {
    const char *magic;
    const char *problem;
} foreign_formats[] = {
    {"\xff\xfe", UTF_16},
    {"\xfe\xff", UTF_16},
    {"\x28\xb5\x2f\xfd", "is compressed with zstd. Pipe it through zstdcat"},
    {"\xfd\x37zXZ", "is compressed with xz. Pipe it through xzcat"},
    {"BZh", "is compressed with bzip2. Pipe it through bzcat"},
    {"PK\x03\x04", "is a zip archive. Pipe it through unzip -p"},
    {"\x1f\x8b", "is gzipped twice. Pipe it through zcat"},
};

int dump_file_open(int fd, DumpFile *ret, Error *error) {
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);

    if (copy < 0)
        return errno_negative();
    *ret = (DumpFile){.file = alloc_check(gzdopen(copy, "rb")), .delimiter = xstrdup(";")};
    return 0;
}

void dump_file_done(DumpFile *dump) {
    if (dump->file)
        gzclose(dump->file);
    free(dump->delimiter);
    free(dump->database);
    buffer_done(&dump->ahead);
    buffer_done(&dump->line);
    *dump = (DumpFile){};
}

void statement_done(Statement *statement) {
    buffer_done(&statement->text);
    *statement = (Statement){};
}

uint64_t dump_file_offset(const DumpFile *dump) {
    return (uint64_t) MAX(gzoffset(dump->file), 0);
}

/* Returns 0 at the end. */
static int read_ahead(DumpFile *dump, Error *error) {
    char data[READ_SIZE];
    int code = Z_OK;

    int size = gzread(dump->file, data, sizeof(data));
    if (size > 0) {
        dump->ahead.size = dump->ahead_position = 0;
        buffer_append(&dump->ahead, data, (size_t) size);
        return 1;
    }

    gzerror(dump->file, &code);
    if (code == Z_ERRNO)
        return error_set(error, -EIO, "it cannot be read: %s", strerror(errno));
    if (code != Z_OK)
        return error_set(error, -EBADMSG, "its gzip data is %s",
                         code == Z_BUF_ERROR ? "cut short" : "damaged");
    return 0;
}

/* mysqldump escapes line breaks in data, so where the first line ends in CRLF, all have been converted. */
static int tidy_line(DumpFile *dump, Error *error) {
    Buffer *line = &dump->line;
    bool crlf = line->size >= 2 && memcmp(line->data + line->size - 2, "\r\n", 2) == 0;

    if (++dump->line_number == 1) {
        dump->crlf = crlf;
        ARRAY_FOREACH (format, foreign_formats, ELEMENTSOF(foreign_formats))
            if (text_skip_prefix(line->data, format->magic))
                return error_set(error, -EINVAL, "it %s", format->problem);
    }

    if (dump->crlf && crlf) {
        line->size -= 2;
        buffer_puts(line, "\n");
    }
    return 1;
}

static int read_line(DumpFile *dump, size_t held, Error *error) {
    dump->line.size = dump->position = 0;

    for (;;) {
        int r = dump->ahead_position < dump->ahead.size ? 1 : read_ahead(dump, error);
        if (r < 0 || (r == 0 && dump->line.size == 0))
            return r;
        if (r == 0)
            return tidy_line(dump, error);

        const char *start = dump->ahead.data + dump->ahead_position;
        size_t size = dump->ahead.size - dump->ahead_position;
        const char *newline = memchr(start, '\n', size);

        size = newline ? (size_t) (newline + 1 - start) : size;
        if (held + dump->line.size + size > STATEMENT_SIZE_MAX)
            return error_set(error, -EMSGSIZE, "line %" PRIu64 ": a statement is longer than 1 GiB",
                             dump->line_number + 1);

        buffer_append(&dump->line, start, size);
        dump->ahead_position += size;
        if (newline)
            return tidy_line(dump, error);
    }
}

static void note_comment(DumpFile *dump, const char *comment) {
    const char *database = text_skip_prefix(comment, "-- Host: ") ? strstr(comment, "  Database: ") : NULL;

    if (text_skip_prefix(comment, "-- MySQL dump ") || text_skip_prefix(comment, "-- MariaDB dump "))
        dump->unfinished = true;
    else if (text_skip_prefix(comment, "-- Dump completed"))
        dump->unfinished = false;
    else if (database) {
        _cleanup_free_ char *name = xstrdup(database + strlen("  Database: "));

        text_replace(&dump->database, *text_strip(name) ? text_strip(name) : NULL);
    }
}

/* A comment with a version in it is code, unless the version is one of MariaDB's. */
static bool opens_comment(char *p) {
    if (p[0] != '/' || p[1] != '*')
        return false;
    if (p[2] != '!')
        return true;
    if (strspn(p + 3, "0123456789") < 6 || (p[3] != '1' && p[3] != '9'))
        return false;

    p[2] = ' ';
    return true;
}

/* The length of what is next in the line, within a quotation or a comment. */
static size_t scan_enclosed(DumpFile *dump, const char *start, const char *end) {
    const char *p = start;

    if (dump->in_comment) {
        p = memmem(p, (size_t) (end - p), "*/", 2);
        dump->in_comment = !p;
        return (size_t) ((p ? p + 2 : end) - start);
    }

    while (p < end && *p != dump->quote)
        p += *p == '\\' && dump->quote != '`' && !dump->plain_backslash ? 2 : 1;
    if (p < end)
        dump->quote = '\0';
    return (size_t) (MIN(p + 1, end) - start);
}

static int take_delimiter(DumpFile *dump, const char *rest, Statement *statement, Error *error) {
    rest += strspn(rest, SPACES);
    _cleanup_free_ char *delimiter = xstrndup(rest, strcspn(rest, SPACES));

    if (!*delimiter || strpbrk(delimiter, "\\'\"`"))
        return error_set(error, -EINVAL,
                         "line %" PRIu64 ": DELIMITER needs a word without quotes or backslashes",
                         dump->line_number);

    text_replace(&dump->delimiter, delimiter);
    buffer_puts(&statement->text, delimiter);
    statement->line = dump->line_number;
    statement->sets_delimiter = true;
    dump->position = dump->line.size;
    return 1;
}

/* Returns 1 once the statement is whole. What lies between statements is dropped. */
static int scan_line(DumpFile *dump, Statement *statement, Error *error) {
    char *end = dump->line.data + dump->line.size, *p = dump->line.data + dump->position;
    const char *kept = statement->line > 0 ? p : NULL;
    size_t delimiter_size = strlen(dump->delimiter);

    while (p < end) {
        if (dump->quote || dump->in_comment)
            p += scan_enclosed(dump, p, end);
        else if (*p == *dump->delimiter && strncmp(p, dump->delimiter, delimiter_size) == 0) {
            if (kept)
                break;
            p += delimiter_size;
        } else if (*p == '#' || (p[0] == '-' && p[1] == '-' && (!kept || (unsigned char) p[2] <= ' '))) {
            if (!kept)
                note_comment(dump, p);
            p = end;
        } else if (opens_comment(p)) {
            dump->in_comment = true;
            p += 2;
        } else if (kept) {
            if (*p == '\'' || *p == '"' || *p == '`')
                dump->quote = *p;
            p++;
        } else if (isspace((unsigned char) *p))
            p++;
        else if (text_skip_prefix(p, BYTE_ORDER_MARK))
            p += strlen(BYTE_ORDER_MARK);
        else if (strncasecmp(p, "DELIMITER", strlen("DELIMITER")) == 0 &&
                 strchr(SPACES, p[strlen("DELIMITER")]))
            return take_delimiter(dump, p + strlen("DELIMITER"), statement, error);
        else {
            kept = p;
            statement->line = dump->line_number;
        }
    }

    if (kept)
        buffer_append(&statement->text, kept, (size_t) (p - kept));
    dump->position = (size_t) (p - dump->line.data) + (p < end ? delimiter_size : 0);
    return p < end;
}

int dump_file_next(DumpFile *dump, Statement *statement, Error *error) {
    *statement = (Statement){.text = {statement->text.data, 0, statement->text.allocated}};

    for (;;) {
        int r = dump->position < dump->line.size ? 1 : read_line(dump, statement->text.size, error);
        if (r == 0 && (statement->line > 0 || dump->in_comment))
            return error_set(error, -EBADMSG, "it is cut short: the %s in line %" PRIu64 " has no end",
                             statement->line > 0 ? "statement that starts" : "comment",
                             statement->line ?: dump->line_number);
        if (r <= 0)
            return r;

        r = scan_line(dump, statement, error);
        if (r != 0)
            return r;
    }
}
