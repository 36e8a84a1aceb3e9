/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The verbs that show a member's sessions, and end them. */

#include "cmd/mysqlopctl/options.h"

extern const Verb sessions_verb;
extern const Verb kill_verb;
