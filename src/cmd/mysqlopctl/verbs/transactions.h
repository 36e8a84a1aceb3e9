/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* `transactions`: searches the archived binlogs, so that a user can find the GTID or the time just before
 * which to restore. */

#include "cmd/mysqlopctl/options.h"

extern const Verb transactions_verb;
