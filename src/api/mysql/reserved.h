/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The mysqld options that a spec may not set, or only to some values, because a promise or the agent rests on
 * them. The CRD has the same lists as regular expressions, and test-api prints the right ones when they
 * differ. */

#include "lib/base/error.h"

/* Words that mysqld takes in front of any option, each followed by an underscore. Ends in NULL. */
extern const char *const option_prefixes[];

/* Names, in which * stands for any text. Ends in NULL. */
extern const char *const reserved_options[];

typedef struct RestrictedOption {
    const char *name;
    const char *values; /* those that are safe, as the alternatives of a regular expression in lower case */
    const char *advice; /* the same for people, unless the first alternative will do */
} RestrictedOption;

/* Ends in an entry without a name. */
extern const RestrictedOption restricted_options[];

/* For both, the name is in lower case, with underscores for dashes. */
bool option_is_reserved(const char *name);

/* -EINVAL if the option is reserved, or restricted to other values. The message reads on from its name. */
int option_check_allowed(const char *name, const char *value, Error *error);
