/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Parses the syntax of mysqlopd.conf(5), without knowing its keys. It accepts the file however an editor has
 * saved it: with a byte order mark, with any kind of line ending, or with no-break spaces. */

#include "lib/base/error.h"

/* The key is in lower case, with dashes for underscores. */
typedef int (*ConfSetter)(const char *key, const char *value, void *userdata, Error *error);

/* Calls the setter for each assignment, and stops at the first failure. The error names the path and the line
 * number. It never quotes a line, since a file that was named by mistake may hold secrets. */
int conf_file_read(const char *path, ConfSetter set, void *userdata, Error *error);
