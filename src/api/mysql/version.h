/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* MySQL versions, written like the tags of the stock image: 8.4, or 8.4.2. A "series" is the first two
 * numbers. */

#include "lib/base/error.h"

#define VERSION_DEFAULT "8.4"
#define VERSION_OLDEST "8.0.26"

typedef struct Version {
    unsigned major;
    unsigned minor;
    unsigned patch;
    bool has_patch; /* without one, it stands for the newest release of its series */
} Version;

/* -EINVAL for a malformed version, -EOPNOTSUPP for one before VERSION_OLDEST. */
int version_parse(const char *s, Version *ret, Error *error);

/* Less than, equal to or greater than zero. 8.0.9 < 8.0.26 < 8.0 < 8.4.0 < 26.7. */
int version_compare(Version a, Version b);

/* Parses a version as a server reports it, with any suffix, such as 8.0.36-28 or 8.4.2-log. */
int version_of_server(const char *s, Version *ret);

bool version_same_series(Version a, Version b);

/* Checks that version `to` may open the data of version `from`. -EINVAL for a malformed version, and
 * -EOPNOTSUPP for a downgrade or a skipped LTS release, with the allowed path in the message. Within a
 * series, a version without a patch number counts as neither older nor newer than any other. */
int version_check_upgrade(const char *from, const char *to, Error *error);

/* Whether a server of one version can be cloned from a server of the other. True if either is unknown. */
bool version_can_clone(const char *a, const char *b);

/* The stock image with this tag. The name belongs to the caller. */
char *version_image(const char *version);
