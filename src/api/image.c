/* SPDX-License-Identifier: Apache-2.0 */
#include "api/image.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

#define NAME_LENGTH_MAX 255
#define TAG_LENGTH_MAX 128

static const struct {
    const char *prefix;
    size_t digits;
} algorithms[] = {{"sha256:", 64}, {"sha384:", 96}, {"sha512:", 128}};

static bool consists_of(const char *s, const char *characters) {
    return *s && !s[strspn(s, characters)];
}

/* Ends the string at the separator, and returns the text behind it. Returns NULL for NULL. */
static char *split_at(char *separator) {
    if (separator)
        *separator++ = '\0';
    return separator;
}

static bool digest_is_valid(const char *digest) {
    ARRAY_FOREACH (algorithm, algorithms, ELEMENTSOF(algorithms)) {
        const char *hex = text_skip_prefix(digest, algorithm->prefix);

        if (hex)
            return consists_of(hex, DIGITS "abcdef") && strlen(hex) == algorithm->digits;
    }
    return false;
}

static bool tag_is_valid(const char *tag) {
    return consists_of(tag, DIGITS LOWER UPPER "_.-") && !strchr(".-", *tag) && strlen(tag) <= TAG_LENGTH_MAX;
}

static bool host_is_valid(char *host) {
    const char *port = split_at(strchr(strchr(host, ']') ?: host, ':'));

    if (port && !consists_of(port, DIGITS))
        return false;
    if (*host == '[')
        return streq(split_at(strchr(host, ']')), "") && consists_of(host + 1, DIGITS "abcdefABCDEF:");

    for (const char *label; (label = strsep(&host, "."));)
        if (!consists_of(label, DIGITS LOWER UPPER "-") || *label == '-' || text_has_suffix(label, "-"))
            return false;
    return true;
}

/* A path is made of lower-case words, separated by a slash, a dot, one or two underscores or any number of
 * dashes. */
static bool path_is_valid(const char *path) {
    for (size_t length; (length = strspn(path, DIGITS LOWER)) > 0;) {
        path += length;
        if (!*path)
            return true;

        if (*path == '-')
            path += strspn(path, "-");
        else if (strchr("/._", *path))
            path += text_skip_prefix(path, "__") ? 2 : 1;
    }
    return false;
}

/* Returns what is wrong with the reference, or NULL. Cuts the string into pieces on the way. */
static const char *find_problem(char *name) {
    const char *digest = split_at(strchr(name, '@'));
    const char *tag = split_at(strchr(strrchr(name, '/') ?: name, ':'));
    const char *path = name;

    if (strlen(name) > NAME_LENGTH_MAX)
        return "its name has more than 255 characters";

    char *slash = strchr(name, '/');
    if (slash && !path_is_valid(name) && name + strcspn(name, ".:" UPPER) < slash) {
        path = split_at(slash);
        if (!host_is_valid(name))
            return "its registry must be a host name with an optional port, and no scheme";
    }

    if (!path_is_valid(path))
        return "its name must be lower-case letters and digits, joined by / . _ or -";
    if (tag && !tag_is_valid(tag))
        return "its tag must be 1 to 128 letters, digits and _ . -, and not start with . or -";
    if (digest && !digest_is_valid(digest))
        return "its digest must be like sha256: and 64 lower-case hexadecimal digits";
    return NULL;
}

int image_check(const char *reference, Error *error) {
    _cleanup_free_ char *copy = xstrdup(strempty(reference));
    const char *problem = find_problem(copy);

    if (problem)
        return error_set(error, -EINVAL, "\"%s\" is not an image reference: %s", strempty(reference),
                         problem);
    return 0;
}
