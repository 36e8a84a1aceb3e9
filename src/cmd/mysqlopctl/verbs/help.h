/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* `help` and --help. The text is made from the verbs' descriptors. */

#include "cmd/mysqlopctl/options.h"

extern const Verb help_verb;

/* Prints the help of one verb, or the list of all verbs if verb is NULL. Returns an ExitStatus. */
int help_print(const Options *options, const Verb *verb);
