/* SPDX-License-Identifier: Apache-2.0 */
/* The slow query log has each statement as its client sent it. The log says neither how long the statement
 * is, nor under which sql_mode and character set mysqld read it. So this code passes on only what is SQL code
 * under all of those settings: keywords, names and punctuation. Where the settings would make a difference,
 * as they do to whether \' ends a string, the rest of the statement is replaced by "...".
 *
 * A string in a statement may hold text that looks like the log itself. As long as the statement can be
 * scanned with certainty, nothing inside a string is taken for the header of an entry. After an uncertain
 * token, and at the start of a piece that begins in the middle of an entry, a header is recognised by its
 * form and by a time within the span in which the piece was written. */

#include "mysql/server/redact.h"

#include <ctype.h>
#include <stdio.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "mysql/client/scanner.h"

#define TIME_LINE "# Time: "
#define LEFT_OUT "..."

/* A piece of the slow query log. There is a NUL at `end`, and there may be others before it. */
typedef struct Reader {
    const char *end;
    TimeSpan written;
} Reader;

/* Returns the start of the next line, if the line at p starts with the prefix and has its line feed.
 * Otherwise, and if p is NULL, returns NULL, so that calls can be chained. */
static const char *skip_line(const Reader *reader, const char *p, const char *prefix) {
    if (!p || !text_skip_prefix(p, prefix))
        return NULL;

    const char *newline = memchr(p, '\n', (size_t) (reader->end - p));
    return newline ? newline + 1 : NULL;
}

/* Returns the end of the entry header that starts at p, or NULL if none starts there. The header's last line
 * is a SET statement with the timestamp, and *ret_last is the start of that line. */
static const char *skip_header(const Reader *reader, const char *p, const char **ret_last) {
    const char *next = skip_line(reader, p, TIME_LINE);
    usec_t time;

    if (!next)
        return NULL;

    p += strlen(TIME_LINE);
    _cleanup_free_ char *stamp = xstrndup(p, (size_t) (next - 1 - p));
    if (timestamp_parse(stamp, &time) < 0 || time < reader->written.from || time > reader->written.until)
        return NULL;

    next = skip_line(reader, next, "# User@Host: ");
    next = skip_line(reader, next, "# Query_time: ");
    while (skip_line(reader, next, "# ")) /* other builds of MySQL add figures */
        next = skip_line(reader, next, "# ");
    next = skip_line(reader, next, "use ") ?: next;
    if (ret_last)
        *ret_last = next;
    return skip_line(reader, next, "SET ");
}

/* Finds the first header from the line at p on. Returns the end of the text if there is none. */
static const char *find_header(const Reader *reader, const char *p) {
    while (p && !skip_header(reader, p, NULL))
        p = skip_line(reader, p, "");
    return p ?: reader->end;
}

/* A server that starts writes its name and version between two entries. */
static bool is_banner(const Reader *reader, const char *p) {
    const char *next = skip_line(reader, p, "");

    return skip_line(reader, next, "Tcp port: ") && memmem(p, (size_t) (next - p), ", Version: ", 11);
}

static bool is_beyond_ascii(char c) {
    return (unsigned char) c >= 0x80;
}

static bool is_printable(const char *p, const char *end) {
    _cleanup_free_ char *text = xstrndup(p, (size_t) (end - p)), *printable = text_printable(text);

    return strlen(text) == (size_t) (end - p) && streq(text, printable);
}

/* The next four functions take a whole token, from p up to end, as the scanner has found it. They check that
 * mysqld has ended the token at the same place, whatever its version, sql_mode and character set were. */

/* Whether a backslash escapes a quote depends on NO_BACKSLASH_ESCAPES, so an odd number of backslashes before
 * a quote is ambiguous. So is an even number after a non-ASCII byte: in GBK, Big5 and Shift JIS the first of
 * them can be the second byte of a character. */
static bool string_is_certain(const char *p, const char *end) {
    char quote = *p;

    while ((p = memchr(p + 1, quote, (size_t) (end - p - 1)))) {
        const char *backslash = p;

        while (backslash[-1] == '\\')
            backslash--;
        if (backslash < p && ((p - backslash) % 2 == 1 || is_beyond_ascii(backslash[-1])))
            return false;
    }
    return true;
}

/* In those character sets a backtick can be the second byte of a character too. That shows as text that is
 * not UTF-8, or as a name that has swallowed the start of a string. */
static bool quoted_name_is_certain(const char *p, const char *end) {
    size_t size = (size_t) (end - p);

    return !memchr(p, '\'', size) && !memchr(p, '"', size) && is_printable(p, end);
}

/* From MySQL 8.1 on, a word that starts with $ may open a dollar-quoted string. */
static bool word_is_certain(const char *p, const char *end) {
    return *p != '$' && is_printable(p, end);
}

/* For a hint or an executable comment. mysqld reads the inside either as code or as a comment, depending on
 * its version and on where the comment stands. Both ways end at the same closing mark, as long as the inside
 * has no string, no other comment and no unpaired backtick. */
static bool comment_with_code_is_certain(const char *p, const char *end) {
    /* With the star of the closing mark, which a slash before it would turn into an opening mark. */
    const char *inside = p + 2;
    size_t size = (size_t) (end - 1 - inside), backticks = 0;

    STRV_FOREACH (mark, STRV("'", "\"", "$", "#", "--", "/*", "*/"))
        if (memmem(inside, size, *mark, strlen(*mark)))
            return false;

    for (size_t i = 0; i < size; i++)
        backticks += inside[i] == '`';
    return backticks % 2 == 0;
}

/* p is behind the opening mark. Returns the end of the closing mark, or NULL if there is none. */
static const char *skip_executable_comment(SqlScanner *scanner, const char *p, const char *end) {
    while (p < end)
        if (sql_scan(scanner, &p, end) == SQL_TOKEN_EXECUTABLE_CLOSE)
            return p;
    return NULL;
}

/* Takes in all that could be part of the number, such as -2.5e+10 without its sign, or 0xAB. */
static const char *skip_number(const char *p) {
    for (p++; sql_is_word_character(*p) || *p == '.'; p++)
        if (tolower((unsigned char) *p) == 'e' && (p[1] == '-' || p[1] == '+') &&
            isdigit((unsigned char) p[2]))
            p++;
    return p;
}

static bool word_equals(const char *p, const char *end, const char *word) {
    return (size_t) (end - p) == strlen(word) && strncasecmp(p, word, strlen(word)) == 0;
}

/* What becomes of a token in the output. */
typedef enum Treatment {
    TREAT_AS_BLANK,   /* whitespace or a comment: becomes at most one space */
    TREAT_AS_VALUE,   /* becomes a question mark */
    TREAT_AS_CODE,    /* is copied */
    TREAT_AS_UNKNOWN, /* its end is not certain, so the rest of the statement is left out */
} Treatment;

/* Looks at the token at p. *ret_next is its end, unless the result is TREAT_AS_UNKNOWN. */
static Treatment classify_token(const char *p, const char *end, const char **ret_next) {
    /* Either setting would do, since string_is_certain() refuses the strings on which it has an effect. */
    SqlScanner scanner = {.no_backslash_escapes = true};
    const char *next = p;

    if (isdigit((unsigned char) p[*p == '.'])) {
        *ret_next = skip_number(p);
        return TREAT_AS_VALUE;
    }

    SqlTokenKind kind = sql_scan(&scanner, &next, end);
    if (kind == SQL_TOKEN_EXECUTABLE_OPEN)
        next = skip_executable_comment(&scanner, next, end);
    if (!next || scanner.unfinished)
        return TREAT_AS_UNKNOWN;

    *ret_next = next;
    switch (kind) {
    case SQL_TOKEN_SPACE:
    case SQL_TOKEN_BLOCK_COMMENT:
        return TREAT_AS_BLANK;
    case SQL_TOKEN_LINE_COMMENT:
        return next < end ? TREAT_AS_BLANK : TREAT_AS_UNKNOWN;
    case SQL_TOKEN_HINT:
    case SQL_TOKEN_EXECUTABLE_OPEN:
        return comment_with_code_is_certain(p, next) ? TREAT_AS_BLANK : TREAT_AS_UNKNOWN;
    case SQL_TOKEN_STRING: /* also "text", although ANSI_QUOTES would make that a name */
        return string_is_certain(p, next) ? TREAT_AS_VALUE : TREAT_AS_UNKNOWN;
    case SQL_TOKEN_QUOTED_NAME:
        return quoted_name_is_certain(p, next) ? TREAT_AS_CODE : TREAT_AS_UNKNOWN;
    case SQL_TOKEN_WORD:
        if (word_equals(p, next, "TRUE") || word_equals(p, next, "FALSE"))
            return TREAT_AS_VALUE;
        return word_is_certain(p, next) ? TREAT_AS_CODE : TREAT_AS_UNKNOWN;
    case SQL_TOKEN_SYMBOL: /* a control character must not reach the pod's log */
        return sql_is_space_or_control(*p) ? TREAT_AS_BLANK : TREAT_AS_CODE;
    default:
        return TREAT_AS_UNKNOWN;
    }
}

/* Appends the statement at p as one line. Returns where the next entry starts, or the end of the text. */
static const char *append_statement(const Reader *reader, const char *p, Buffer *out) {
    const char *start = p;
    bool after_blank = false;

    /* In place of a statement, the log may name a protocol command that has no text, such as Quit. */
    const char *command = text_skip_prefix(p, "# administrator command: ");
    while (command && (isalpha((unsigned char) *command) || *command == ' '))
        command++;
    if (command && text_skip_prefix(command, ";\n")) {
        buffer_append(out, p, (size_t) (command + 1 - p));
        p = command + 1;
    }

    while (p < reader->end) {
        const char *next = NULL;

        if (p > start && p[-1] == '\n' && (skip_header(reader, p, NULL) || is_banner(reader, p)))
            break;

        Treatment treatment = classify_token(p, reader->end, &next);
        if (after_blank && treatment != TREAT_AS_BLANK && out->data[out->size - 1] != '\n')
            buffer_puts(out, " ");
        if (treatment == TREAT_AS_UNKNOWN) {
            buffer_puts(out, LEFT_OUT ";");
            p = skip_line(reader, p, "");
            break;
        }

        if (treatment == TREAT_AS_CODE)
            buffer_append(out, p, (size_t) (next - p));
        if (treatment == TREAT_AS_VALUE)
            buffer_puts(out, "?");
        after_blank = treatment == TREAT_AS_BLANK;
        p = next;
    }

    buffer_puts(out, "\n");
    return find_header(reader, p);
}

static const char *append_entry(const Reader *reader, const char *p, Buffer *out) {
    const char *last = p, *statement = skip_header(reader, p, &last);

    assert(statement && last);

    /* Before the timestamp, the SET line may have the ID of a row that was inserted, which is a value too. */
    const char *timestamp = memmem(last, (size_t) (statement - last), "timestamp=", strlen("timestamp="));
    buffer_append(out, p, (size_t) (last - p));
    if (timestamp) {
        buffer_puts(out, "SET ");
        buffer_append(out, timestamp, (size_t) (statement - timestamp));
    }
    return append_statement(reader, statement, out);
}

size_t redact_slow_log(const Buffer *piece, TimeSpan written, Buffer *out) {
    if (piece->size == 0)
        return 0;

    const Reader reader = {piece->data + piece->size, written};
    bool finished = piece->size >= 2 && memcmp(reader.end - 2, ";\n", 2) == 0;
    const char *p = find_header(&reader, piece->data);

    if (p == reader.end && !finished)
        return 0;

    while (p < reader.end) {
        _cleanup_buffer_ Buffer entry = {};

        const char *next = append_entry(&reader, p, &entry);
        bool has_statement = skip_header(&reader, p, NULL) < reader.end;
        if (next == reader.end && !(finished && has_statement))
            break;

        buffer_append(out, entry.data, entry.size);
        p = next;
    }
    return (size_t) (p - piece->data);
}

/* In a message of the error log, these phrases are followed by a statement, a row, or an error that quotes a
 * value. */
static const char *const quoting_phrases[] = {
    " event on table ",   /* an applier's error, after "Could not execute Write_rows" */
    "Error '",            /* the same for a statement */
    "Event Scheduler: [", /* an event's error */
    "Query:",
    "query:",
    "Query (",
    "Statement:",
    "statement:",
    "Duplicate entry ",
    " value: ",
    " value '",
    " near '",
    "cannot be converted to",
    "tuple",
    "TUPLE",
    "RECORD",
    "record: ",
    " hex ", /* InnoDB, about a damaged index or page */
    NULL,
};

/* The message of a line such as "2030-01-31T14:30:00.5Z 0 [ERROR] [MY-010584] [Repl] message", or NULL. */
static const char *find_message(const char *line) {
    const char *time_end = strchr(line, ' ');
    usec_t time;
    int length = 0;

    if (!time_end)
        return NULL;

    _cleanup_free_ char *stamp = xstrndup(line, (size_t) (time_end - line));
    if (timestamp_parse(stamp, &time) < 0)
        return NULL;

    (void) sscanf(time_end, " %*[0-9] [%*[A-Za-z]] [MY-%*[0-9]] [%*[^]]] %n", &length);
    return length > 0 ? time_end + length : NULL;
}

static char *redact_message(const char *line, const char *message) {
    const char *cut = NULL, *phrase = NULL;

    STRV_FOREACH (candidate, quoting_phrases) {
        const char *found = strstr(message, *candidate);

        if (found && (!cut || found < cut)) {
            cut = found;
            phrase = *candidate;
        }
    }
    if (!cut)
        return xstrdup(line);

    /* The name of the table or of the scheduled event is worth keeping, so cut only behind it. */
    cut += strlen(phrase);
    if (text_has_suffix(phrase, " table "))
        cut += strcspn(cut, ";");
    if (text_has_suffix(phrase, "[") && strstr(cut, "] "))
        cut = strstr(cut, "] ") + 1;

    /* The error number at the end of an applier's message is worth keeping too. */
    const char *code = strrchr(cut, ' ');
    bool has_code = text_skip_prefix(code, " MY-") && strlen(code) == strlen(" MY-001062") &&
                    strspn(code + strlen(" MY-"), "0123456789") == strlen("001062");
    return xasprintf("%.*s%s" LEFT_OUT "%s", (int) (cut - line), line, cut[-1] == ' ' ? "" : " ",
                     has_code ? code : "");
}

/* Besides its formatted messages, mysqld writes free text to standard error. That text is kept while mysqld
 * starts and when it crashes. At other times it is InnoDB printing deadlocks, transactions, records or whole
 * pages, and is dropped. */
char *redact_error_line(ErrorLogState *state, const char *line) {
    const char *message = find_message(line);

    if (message) {
        state->started = true;
        return redact_message(line, message);
    }

    if (strstr(line, " - mysqld got signal "))
        state->in_backtrace = true;
    if (text_skip_prefix(line, "Query ("))
        state->in_backtrace = false;
    if (state->started && !state->in_backtrace && !text_skip_prefix(line, "mysqld: "))
        return NULL;
    return redact_message(line, line);
}
