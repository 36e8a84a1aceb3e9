/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/import/dump-file.h"

#include <inttypes.h>

#include "lib/base/alloc.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "protocol/export.h"

#define STATEMENT_SIZE_MAX GIB /* the most that max_allowed_packet can be */
#define SPACES " \t\r\n\f\v"

int dump_file_open(int fd, const char *delimiter, DumpFile *ret, Error *error) {
    Decompressor *file = NULL;

    int r = decompressor_new(fd, &file, error);
    if (r < 0)
        return r;

    *ret = (DumpFile){.file = file, .delimiter = xstrdup(delimiter)};
    return 0;
}

void dump_file_done(DumpFile *dump) {
    decompressor_free(dump->file);
    free(dump->delimiter);
    free(dump->database);
    buffer_done(&dump->chunk);
    buffer_done(&dump->line);
    *dump = (DumpFile){};
}

void statement_done(Statement *statement) {
    buffer_done(&statement->text);
    *statement = (Statement){};
}

uint64_t dump_file_offset(const DumpFile *dump) {
    return dump->file ? decompressor_offset(dump->file) : 0;
}

/* Counts the line, refuses UTF-16, and turns CR LF back into LF. mysqldump escapes the line
 * breaks in data, so if the first line ends in CR LF, then some tool has converted all of them. */
static int finish_line(DumpFile *dump, Error *error) {
    Buffer *line = &dump->line;
    bool crlf = line->size >= 2 && memcmp(line->data + line->size - 2, "\r\n", 2) == 0;

    if (++dump->line_number == 1) {
        dump->crlf = crlf;
        if (text_skip_prefix(line->data, "\xff\xfe") || text_skip_prefix(line->data, "\xfe\xff"))
            return error_set(error, -EINVAL,
                             "it is UTF-16, as from a redirection in PowerShell, which garbles data. "
                             "Dump again with --result-file");
    }

    if (dump->crlf && crlf) {
        line->size -= 2;
        buffer_puts(line, "\n");
    }
    return 1;
}

/* Reads the next line into dump->line. Returns 0 at the end of the file. */
static int read_line(DumpFile *dump, size_t statement_size, Error *error) {
    dump->line.size = dump->line_position = 0;

    for (;;) {
        if (dump->chunk_position >= dump->chunk.size) {
            dump->chunk.size = dump->chunk_position = 0;

            int r = decompressor_read(dump->file, &dump->chunk, error);
            if (r < 0)
                return r;
            if (r == 0)
                return dump->line.size > 0 ? finish_line(dump, error) : 0;
        }

        const char *start = dump->chunk.data + dump->chunk_position;
        size_t size = dump->chunk.size - dump->chunk_position;
        const char *newline = memchr(start, '\n', size);

        if (newline)
            size = (size_t) (newline + 1 - start);
        if (statement_size + dump->line.size + size > STATEMENT_SIZE_MAX)
            return error_set(error, -EMSGSIZE, "line %" PRIu64 ": a statement is longer than 1 GiB",
                             dump->line_number + 1);

        buffer_append(&dump->line, start, size);
        dump->chunk_position += size;
        if (newline)
            return finish_line(dump, error);
    }
}

/* Looks at a line comment between statements, for those that the dump program writes about the dump
 * itself. */
static void note_comment(DumpFile *dump, const char *comment) {
    const char *database = text_skip_prefix(comment, "-- Host: ") ? strstr(comment, "  Database: ") : NULL;

    if (text_skip_prefix(comment, EXPORT_DUMP_HEADER))
        dump->exported = true;

    if (text_skip_prefix(comment, "-- MySQL dump ") || text_skip_prefix(comment, "-- MariaDB dump "))
        dump->unfinished = true;
    else if (text_skip_prefix(comment, "-- Dump completed"))
        dump->unfinished = false;
    else if (database) {
        _cleanup_free_ char *name = xstrdup(database + strlen("  Database: "));

        text_replace(&dump->database, *text_strip(name) ? text_strip(name) : NULL);
    }
}

/* MariaDB's versions have six digits, such as 100616, and mariadb-dump hides a command of its own client
 * behind 999999. MySQL would run what such an executable comment holds, or could take five of the digits for
 * a version. If the comment at p is one of those, this turns it into an ordinary comment. */
static void disable_mariadb_comment(char *p) {
    if (text_skip_prefix(p, "/*!") && strspn(p + 3, "0123456789") >= 6 && (p[3] == '1' || p[3] == '9'))
        p[2] = ' ';
}

/* Scans one token of the current line, which starts at p, and returns its end. */
static const char *scan_token(DumpFile *dump, const char *p, SqlTokenKind *ret_kind) {
    const char *end = dump->line.data + dump->line.size, *next = p;

    if (*p == '/' && !dump->scanner.unfinished)
        disable_mariadb_comment(dump->line.data + (p - dump->line.data));

    *ret_kind = sql_scan(&dump->scanner, &next, end);
    return next;
}

/* The delimiter is nothing to mysqld's lexer, so it can begin in the middle of a token, as $$ does in END$$.
 * Returns the first delimiter that begins in the token from p up to next, or NULL. */
static const char *find_delimiter(const DumpFile *dump, const char *p, const char *next, SqlTokenKind kind) {
    bool enclosed = kind == SQL_TOKEN_STRING || kind == SQL_TOKEN_QUOTED_NAME || kind == SQL_TOKEN_HINT ||
                    kind == SQL_TOKEN_LINE_COMMENT || kind == SQL_TOKEN_BLOCK_COMMENT;

    for (; p < next && !enclosed; p++)
        if (*p == *dump->delimiter && text_skip_prefix(p, dump->delimiter))
            return p;
    return NULL;
}

/* This is checked before the token at p is scanned, since a delimiter such as # would pass for a comment. */
static bool is_at_delimiter(const DumpFile *dump, const char *p) {
    return !dump->scanner.unfinished && *p == *dump->delimiter && text_skip_prefix(p, dump->delimiter);
}

/* Handles a DELIMITER line, of which `rest` is what follows that word. Returns 1. */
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
    dump->line_position = dump->line.size;
    return 1;
}

/* Drops what lies between two statements in the current line: whitespace, comments, byte order marks and
 * empty statements. Sets statement->line where a statement starts. Returns 1 if it finds a DELIMITER line
 * instead. */
static int find_statement_start(DumpFile *dump, Statement *statement, Error *error) {
    while (dump->line_position < dump->line.size) {
        const char *p = dump->line.data + dump->line_position;
        bool in_comment = dump->scanner.unfinished;
        SqlTokenKind kind;

        if (is_at_delimiter(dump, p)) {
            dump->line_position += strlen(dump->delimiter);
            continue;
        }
        if (!in_comment && text_skip_prefix(p, BYTE_ORDER_MARK)) {
            dump->line_position += strlen(BYTE_ORDER_MARK);
            continue;
        }
        if (!in_comment && strncasecmp(p, "DELIMITER", strlen("DELIMITER")) == 0 &&
            strchr(SPACES, p[strlen("DELIMITER")]))
            return take_delimiter(dump, p + strlen("DELIMITER"), statement, error);

        /* Between statements, the mysql client takes two dashes for a comment even with no space after them.
         * Scripts rely on that for lines such as "-----". */
        if (!in_comment && text_skip_prefix(p, "--")) {
            note_comment(dump, p);
            dump->line_position = dump->line.size;
            break;
        }

        const char *next = scan_token(dump, p, &kind);
        if (kind == SQL_TOKEN_EXECUTABLE_OPEN || !sql_token_is_blank(kind)) {
            /* The token is scanned again, as the first of the statement. */
            dump->scanner = (SqlScanner){.no_backslash_escapes = dump->no_backslash_escapes};
            statement->line = dump->line_number;
            return 0;
        }

        dump->line_position += (size_t) (next - p);
    }
    return 0;
}

/* Appends the current line to the statement, up to the delimiter. Returns whether it has found that. */
static bool extend_statement(DumpFile *dump, Statement *statement) {
    const char *start = dump->line.data + dump->line_position, *end = dump->line.data + dump->line.size;
    const char *delimiter = NULL;

    for (const char *p = start, *next; p < end && !delimiter; p = next) {
        SqlTokenKind kind;

        if (is_at_delimiter(dump, p)) {
            delimiter = p;
            break;
        }
        next = scan_token(dump, p, &kind);
        delimiter = find_delimiter(dump, p + 1, next, kind);
    }

    buffer_append(&statement->text, start, (size_t) ((delimiter ?: end) - start));
    if (!delimiter) {
        dump->line_position = dump->line.size;
        return false;
    }

    dump->line_position = (size_t) (delimiter - dump->line.data) + strlen(dump->delimiter);
    return true;
}

static int check_end_of_file(const DumpFile *dump, const Statement *statement, Error *error) {
    if (statement->line > 0)
        return error_set(error, -EBADMSG,
                         "it is cut short: the statement that starts in line %" PRIu64 " has no end",
                         statement->line);
    if (dump->scanner.unfinished)
        return error_set(error, -EBADMSG, "it is cut short: the comment in line %" PRIu64 " has no end",
                         dump->line_number);
    return 0;
}

int dump_file_next(DumpFile *dump, Statement *statement, Error *error) {
    int r;

    /* Keeps the buffer's memory for the next statement. */
    *statement = (Statement){.text = {statement->text.data, 0, statement->text.allocated}};
    dump->scanner = (SqlScanner){};

    for (;;) {
        if (dump->line_position >= dump->line.size) {
            r = read_line(dump, statement->text.size, error);
            if (r < 0)
                return r;
            if (r == 0)
                return check_end_of_file(dump, statement, error);
        }

        if (statement->line == 0) {
            r = find_statement_start(dump, statement, error);
            if (r != 0)
                return r;
        }
        if (statement->line > 0 && extend_statement(dump, statement))
            return 1;
    }
}
