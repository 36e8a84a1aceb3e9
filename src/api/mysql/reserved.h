/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The mysqld options that spec.config.parameters may not set (reserved), or may set only to certain values
 * (restricted), because durability, failover or the agent depends on them.
 *
 * The lists in reserved.c are the only ones to edit. packaging/generate reads them from that file and writes
 * them into the CRD's validation rules, so run it after a change. */

#include "lib/base/error.h"

/* Words that mysqld accepts in front of any option, each followed by an underscore. Ends in NULL. */
extern const char *const option_prefixes[];

/* Option names, in which * stands for any text. Ends in NULL. */
extern const char *const reserved_options[];

typedef struct RestrictedOption {
    const char *name;
    const char *values; /* the safe values, as the alternatives of a lower-case regular expression */
    const char *advice; /* what a message suggests; NULL for the first alternative */
} RestrictedOption;

/* Ends in an entry without a name. */
extern const RestrictedOption restricted_options[];

/* Both functions take the name in lower case, with underscores for dashes. */
bool option_is_reserved(const char *name);

/* -EINVAL if the option is reserved, or restricted to other values. The message is meant to follow the name
 * of the field. */
int option_check_allowed(const char *name, const char *value, Error *error);
