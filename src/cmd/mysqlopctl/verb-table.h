/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The list of mysqlopctl's verbs. To add a verb, define its Verb (options.h) beside its code, list it in
 * verb-table.c, and describe it in man/mysqlopctl.1.scd. Parsing, --help and completion follow from the
 * descriptor, and tests/e2e/ctl/test_manual.py fails while the manual page lacks the verb or an option. */

#include "cmd/mysqlopctl/options.h"

/* In the order of --help, ending in NULL. The first is the default. */
extern const Verb *const verb_table[];
