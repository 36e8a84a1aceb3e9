/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/version.h"

#include <limits.h>

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"

#define DIGITS_MAX 3

static const Version oldest = {.major = 8, .minor = 0, .patch = 26, .has_patch = true};

/* An upgrade may not skip any of these. */
static const Version lts_series[] = {{8, 0}, {8, 4}, {9, 7}};

/* Before this version, a clone needs the same patch release on both sides. */
static const Version first_to_clone_across_patches = {8, 0, 37, true};

static bool number_scan(const char **s, unsigned *ret) {
    size_t length = strspn(*s, "0123456789");

    /* No tag has a leading zero. */
    if (length == 0 || length > DIGITS_MAX || (length > 1 && **s == '0'))
        return false;

    *ret = (unsigned) strtoul(*s, NULL, 10);
    *s += length;
    return true;
}

static bool version_scan(const char *s, Version *version) {
    if (!number_scan(&s, &version->major) || *s++ != '.' || !number_scan(&s, &version->minor))
        return false;
    if (*s == '\0')
        return true;

    version->has_patch = true;
    return *s++ == '.' && number_scan(&s, &version->patch) && *s == '\0';
}

int version_parse(const char *s, Version *ret, Error *error) {
    Version version = {};

    if (!version_scan(s, &version))
        return error_set(error, -EINVAL, "\"%s\" is not a version such as \"8.4\" or \"8.0.35\"", s);
    if (version_compare(version, oldest) < 0)
        return error_set(error, -EOPNOTSUPP, "MySQL %s is too old: use " VERSION_OLDEST " or later", s);

    *ret = version;
    return 0;
}

static int compare(unsigned a, unsigned b) {
    return (a > b) - (a < b);
}

int version_compare(Version a, Version b) {
    if (a.major != b.major)
        return compare(a.major, b.major);
    if (a.minor != b.minor)
        return compare(a.minor, b.minor);
    return compare(a.has_patch ? a.patch : UINT_MAX, b.has_patch ? b.patch : UINT_MAX);
}

int version_of_server(const char *s, Version *ret) {
    _cleanup_free_ char *number = xstrndup(strempty(s), strspn(strempty(s), "0123456789."));

    return version_parse(number, ret, NULL);
}

static int series_compare(Version a, Version b) {
    a.has_patch = b.has_patch = false;
    return version_compare(a, b);
}

bool version_same_series(Version a, Version b) {
    return series_compare(a, b) == 0;
}

int version_check_upgrade(const char *from, const char *to, Error *error) {
    _cleanup_buffer_ Buffer stops = {};
    Version a, b;

    int r = version_parse(from, &a, error);
    if (r < 0)
        return r;
    r = version_parse(to, &b, error);
    if (r < 0)
        return r;

    int direction = a.has_patch && b.has_patch ? version_compare(b, a) : series_compare(b, a);
    if (direction < 0)
        return error_set(
            error, -EOPNOTSUPP,
            "MySQL %s cannot be downgraded to %s: keep %s or later, or load a dump into a new cluster", from,
            to, from);

    ARRAY_FOREACH (series, lts_series, ELEMENTSOF(lts_series))
        if (series_compare(a, *series) < 0 && series_compare(*series, b) < 0)
            buffer_printf(&stops, "%u.%u, then ", series->major, series->minor);
    if (stops.size > 0)
        return error_set(error, -EOPNOTSUPP, "MySQL %s cannot skip an LTS release: upgrade to %s%s", from,
                         stops.data, to);
    return 0;
}

bool version_can_clone(const char *a, const char *b) {
    Version x, y;

    if (version_of_server(a, &x) < 0 || version_of_server(b, &y) < 0 || version_compare(x, y) == 0)
        return true;
    return version_same_series(x, y) && version_compare(x, first_to_clone_across_patches) >= 0 &&
           version_compare(y, first_to_clone_across_patches) >= 0;
}

char *version_image(const char *version) {
    return xasprintf("mysql:%s", version);
}
