/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/conf-file.h"

#include <ctype.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

#define SIZE_LIMIT ((size_t) 64 * 1024)
#define KEY_LENGTH_MAX 24
#define NO_BREAK_SPACE "\xc2\xa0" /* common in text that is pasted from a web page */

static bool starts_comment(char c) {
    return c == '#' || c == ';';
}

/* Turns no-break spaces before the first quote into spaces, and strips the ends of the line. */
static char *strip_blanks(char *s) {
    for (char *c = s; *c && *c != '"' && *c != '\''; c++)
        if (text_skip_prefix(c, NO_BREAK_SPACE)) {
            memmove(c, c + 1, strlen(c));
            *c = ' ';
        }
    return text_strip(s);
}

static int parse_value(char *text, const char **ret, Error *error) {
    char *start = text + strspn(text, " \t");

    if (*start == '"' || *start == '\'') {
        char *end = strchr(start + 1, *start);
        if (!end)
            return error_set(error, -EINVAL, "the quote is not closed");

        const char *rest = text_strip(end + 1);
        if (*rest && !starts_comment(*rest))
            return error_set(error, -EINVAL, "only a comment may follow the closing quote");

        *end = '\0';
        *ret = text_strip(start + 1);
        return 0;
    }

    for (char *c = text; *c; c++)
        if (isblank((unsigned char) c[0]) && starts_comment(c[1]))
            c[1] = '\0';
    *ret = text_strip(text);
    return 0;
}

static bool normalise_key(char *key) {
    for (char *c = key; *c; c++)
        *c = (char) (*c == '_' ? '-' : tolower((unsigned char) *c));
    return *key && strlen(key) <= KEY_LENGTH_MAX && !key[strspn(key, "abcdefghijklmnopqrstuvwxyz-")];
}

static int read_line(char *line, ConfSetter set, void *userdata, Error *error) {
    const char *value = NULL;

    if (!*line || starts_comment(*line))
        return 0;

    char *key = text_strip(strsep(&line, "="));
    if (!line || !normalise_key(key))
        return error_set(error, -EINVAL, "expected KEY = VALUE");

    int r = parse_value(line, &value, error);
    if (r < 0)
        return r;

    return set(key, value, userdata, error);
}

/* A line ends in LF, CR or both. */
static char *take_line(char **rest) {
    char *end = *rest + strcspn(*rest, "\r\n");
    bool both = end[0] == '\r' && end[1] == '\n';
    char *line = strsep(rest, "\r\n");

    if (both)
        (*rest)++;
    return line;
}

int conf_file_read(const char *path, ConfSetter set, void *userdata, Error *error) {
    _cleanup_free_ char *text = NULL;
    size_t size = 0;

    int r = file_read(path, SIZE_LIMIT, &text, &size);
    if (r < 0)
        return error_set(error, r, "cannot read %s: %s", path, strerror(-r));
    if (strlen(text) != size)
        return error_set(error, -EINVAL, "%s has NUL bytes, as UTF-16 does: save it as UTF-8", path);

    char *rest = text + (text_skip_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    for (unsigned number = 1; rest; number++) {
        r = read_line(strip_blanks(take_line(&rest)), set, userdata, error);
        if (r < 0)
            return error_wrap(error, r, "%s:%u", path, number);
    }
    return 0;
}
