/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* `sql`: runs the mysql client in the primary's pod, on a statement, on standard input, or interactively. */

#include "cmd/mysqlopctl/options.h"

extern const Verb sql_verb;
