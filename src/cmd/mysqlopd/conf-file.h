/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The syntax of mysqlopd.conf(5), as any editor saves it. */

#include "lib/base/error.h"

/* The key is in lower case, with dashes for underscores. */
typedef int (*ConfSetter)(const char *key, const char *value, void *userdata, Error *error);

/* Calls the setter for each assignment, up to the first failure. The message starts with the path, and the
 * line where there is one. It quotes no line: a file that was named by mistake may hold secrets. */
int conf_file_read(const char *path, ConfSetter set, void *userdata, Error *error);
