/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Shell completion, for bash, zsh and kubectl. The scripts in packaging/completion only pass the typed words
 * to `mysqlopctl --complete`, so no shell has a list of verbs or options that could go stale. */

#include "cmd/mysqlopctl/options.h"

/* Prints the candidates for the last of the words, one on each line, and then kubectl's directive on whether
 * to offer file names too. The words are those after the program's name. Returns an ExitStatus. */
int complete_command_line(const Verb *const *verbs, char **words);
