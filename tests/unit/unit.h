/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Each unit test program defines unit_add_tests(), and gets its main() from unit.c. The tests use the Check
 * framework, which runs each test in a process of its own. */

#include <check.h>

#include "lib/base/json.h"

void unit_add_tests(TCase *tests);

/* Creates an empty directory, which is removed when the test program ends. The caller frees the path. */
char *unit_directory(void);

/* Parses the first YAML document of a file, given by its path from the top of the source tree. Returns a new
 * reference. */
Json *unit_read_yaml(const char *name);
