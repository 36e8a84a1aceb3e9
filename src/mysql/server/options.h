/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* mysqld's option file: our defaults, then the user's settings, then what the promises rest on. */

#include "lib/base/json.h"

/* All fail on a setting that cannot be written as one line of text. */
int options_for_initializing(Json *settings, char **ret, Error *error);
int options_for_serving(Json *settings, const char *uuid, const char *address, char **ret, Error *error);

/* For a server that is no member. The lines come last, and so override the rest. */
int options_with_lines(Json *settings, const char *const *lines, char **ret, Error *error);

/* Asks mysqld, which touches no data for it, and blocks. -EINVAL if it refuses them. */
int options_validate(Json *settings, const char *uuid, const char *address, Error *error);

/* Our own default for the option beside these settings, or NULL if it is mysqld's. */
char *options_default(Json *settings, const char *name);
