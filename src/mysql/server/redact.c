/* SPDX-License-Identifier: Apache-2.0 */
/* The slow query log has each statement as its client sent it, and says neither how long it is nor under
 * which sql_mode and character set it was read. So only what every reading takes for code is passed on:
 * keywords, names and punctuation. Where readings differ, as they do over whether \' ends a string, the rest
 * of the statement is replaced by "...".
 *
 * A string may hold text that looks like the log itself. While the statement can be followed, nothing in a
 * string counts as the header of an entry. After an ambiguity, or at the start of a piece that was cut, a
 * header is recognised by its form and by bearing the present time. */

#include "mysql/server/redact.h"

#include <ctype.h>
#include <stdio.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define TIME_LINE "# Time: "
#define LEFT_OUT "..."

/* The text ends in a NUL at end, and may have others before. */
typedef struct Reader {
    const char *end;
    TimeSpan written;
} Reader;

/* The start of the next line, if the one at p starts with the prefix and is whole. Else NULL, as for no p. */
static const char *skip_line(const Reader *reader, const char *p, const char *prefix) {
    if (!p || !text_skip_prefix(p, prefix))
        return NULL;

    const char *newline = memchr(p, '\n', (size_t) (reader->end - p));
    return newline ? newline + 1 : NULL;
}

/* The end of the header that starts at p, or NULL if none does. Its last line sets the timestamp, and
 * *ret_last is the start of that line. */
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

/* p is the start of a line. Returns the end of the text if there is no header. */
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

static bool is_in_word(char c) {
    return isalnum((unsigned char) c) || c == '_' || c == '$' || is_beyond_ascii(c);
}

/* Each skip_ function below returns the end of the token at p, or NULL if that end is not certain. */

/* Whether a backslash escapes a quote depends on NO_BACKSLASH_ESCAPES. In GBK, Big5 and Shift JIS it can also
 * be the second byte of a character. */
static const char *skip_string(const char *p, const char *end) {
    char quote = *p;

    while ((p = memchr(p + 1, quote, (size_t) (end - p - 1)))) {
        const char *backslash = p;

        while (backslash[-1] == '\\')
            backslash--;
        if (backslash < p && ((p - backslash) % 2 == 1 || is_beyond_ascii(backslash[-1])))
            return NULL;
        if (p[1] != quote)
            return p + 1;
        p++;
    }
    return NULL;
}

static bool is_printable(const char *p, const char *end) {
    _cleanup_free_ char *text = xstrndup(p, (size_t) (end - p)), *printable = text_printable(text);

    return strlen(text) == (size_t) (end - p) && streq(text, printable);
}

/* In those character sets a backtick can be a second byte too. That shows as text that is not UTF-8, or as a
 * name that has swallowed the start of a string. */
static const char *skip_quoted_name(const char *p, const char *end) {
    const char *last = p + 1 + strcspn(p + 1, "`'\"");

    return last < end && *last == '`' && is_printable(p, last) ? last + 1 : NULL;
}

/* mysqld reads an optimizer hint, and maybe a comment with a version, as code. A string or another comment
 * within can then hide its end. */
static const char *skip_comment(const char *p, const char *end) {
    const char *last = memmem(p + 2, (size_t) (end - p - 2), "*/", 2);

    if (!last)
        return NULL;
    if (p[2] != '!' && p[2] != '+')
        return last + 2;

    STRV_FOREACH (opener, STRV("'", "\"", "$", "#", "--", "/*"))
        if (memmem(p + 2, (size_t) (last + 1 - (p + 2)), *opener, strlen(*opener)))
            return NULL;

    size_t backticks = 0;
    for (; p < last; p++)
        backticks += *p == '`';
    return backticks % 2 == 0 ? last + 2 : NULL;
}

static const char *skip_number(const char *p) {
    for (p++; is_in_word(*p) || *p == '.'; p++)
        if (tolower((unsigned char) *p) == 'e' && (p[1] == '-' || p[1] == '+') &&
            isdigit((unsigned char) p[2]))
            p++;
    return p;
}

/* From MySQL 8.1 on, a word that starts with $ may open a string. */
static const char *skip_word(const char *p) {
    const char *next = p;

    while (is_in_word(*next))
        next++;
    return *p != '$' && is_printable(p, next) ? next : NULL;
}

typedef enum TokenKind {
    TOKEN_BLANK, /* or a comment */
    TOKEN_VALUE,
    TOKEN_CODE,
} TokenKind;

static bool is_word(const char *p, const char *word) {
    return strncasecmp(p, word, strlen(word)) == 0 && !is_in_word(p[strlen(word)]);
}

static const char *skip_token(const char *p, const char *end, TokenKind *ret_kind) {
    *ret_kind = TOKEN_BLANK;
    if ((unsigned char) *p <= ' ' || *p == '\x7f')
        return p + 1;
    if (*p == '#' || (text_skip_prefix(p, "--") && ((unsigned char) p[2] <= ' ' || p[2] == '\x7f')))
        return memchr(p, '\n', (size_t) (end - p));
    if (text_skip_prefix(p, "/*"))
        return skip_comment(p, end);

    /* Double quotes enclose a name under ANSI_QUOTES, and otherwise a string. */
    *ret_kind = TOKEN_VALUE;
    if (*p == '\'' || *p == '"')
        return skip_string(p, end);
    if (isdigit((unsigned char) p[*p == '.']))
        return skip_number(p);
    if (is_word(p, "TRUE") || is_word(p, "FALSE"))
        return skip_word(p);

    *ret_kind = TOKEN_CODE;
    if (*p == '`')
        return skip_quoted_name(p, end);
    return is_in_word(*p) ? skip_word(p) : p + 1;
}

/* Returns where the next entry starts, or the end of the text. */
static const char *append_statement(const Reader *reader, const char *p, Buffer *out) {
    const char *start = p;
    bool blank = false;

    /* It stands for a command of the protocol that has no text, such as Quit. */
    const char *command = text_skip_prefix(p, "# administrator command: ");
    while (command && (isalpha((unsigned char) *command) || *command == ' '))
        command++;
    if (command && text_skip_prefix(command, ";\n")) {
        buffer_append(out, p, (size_t) (command + 1 - p));
        p = command + 1;
    }

    while (p < reader->end) {
        TokenKind kind;

        if (p > start && p[-1] == '\n' && (skip_header(reader, p, NULL) || is_banner(reader, p)))
            break;

        const char *next = skip_token(p, reader->end, &kind);
        if (blank && (kind != TOKEN_BLANK || !next) && out->data[out->size - 1] != '\n')
            buffer_puts(out, " ");
        if (!next) {
            buffer_puts(out, LEFT_OUT ";");
            p = skip_line(reader, p, "");
            break;
        }

        if (kind == TOKEN_CODE)
            buffer_append(out, p, (size_t) (next - p));
        if (kind == TOKEN_VALUE)
            buffer_puts(out, "?");
        blank = kind == TOKEN_BLANK;
        p = next;
    }

    buffer_puts(out, "\n");
    return find_header(reader, p);
}

static const char *append_entry(const Reader *reader, const char *p, Buffer *out) {
    const char *last = p, *statement = skip_header(reader, p, &last);

    assert(statement && last);

    /* Before the timestamp, the last line may set the ID of a row that was inserted. */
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

/* In a message, what follows one of these is a statement, a row, or an error that quotes a value. */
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

    /* The names of the table or of the event are worth keeping, and end at these marks. */
    cut += strlen(phrase);
    if (text_has_suffix(phrase, " table "))
        cut += strcspn(cut, ";");
    if (text_has_suffix(phrase, "[") && strstr(cut, "] "))
        cut = strstr(cut, "] ") + 1;

    /* So is the error's number, with which an applier's message ends. */
    const char *code = strrchr(cut, ' ');
    bool has_code = text_skip_prefix(code, " MY-") && strlen(code) == strlen(" MY-001062") &&
                    strspn(code + strlen(" MY-"), "0123456789") == strlen("001062");
    return xasprintf("%.*s%s" LEFT_OUT "%s", (int) (cut - line), line, cut[-1] == ' ' ? "" : " ",
                     has_code ? code : "");
}

/* Beside its messages, mysqld writes text with no form to standard error. That is of use when it cannot start
 * and when it crashes. Otherwise it is InnoDB printing deadlocks, transactions, records or whole pages. */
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
