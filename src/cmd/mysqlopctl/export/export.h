/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The verb export writes a database, or some of its tables, as they were at an earlier moment. It creates an
 * Export operation, streams a dump out of that operation's pod (stream.h), and deletes the operation however
 * that has ended. It uses the caller's own rights, and never the daemon's. */

#include "cmd/mysqlopctl/options.h"

extern const Verb export_verb;
