/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The verbs that create a MySQLOperation. Unless --no-block is given, each waits for the operation to end and
 * reports its progress. The operation is stored in Kubernetes before the wait begins, so giving up on the
 * wait does not cancel it. */

#include "cmd/mysqlopctl/options.h"

extern const Verb switchover_verb;
extern const Verb promote_verb;
extern const Verb cutover_verb;
extern const Verb demote_verb;
extern const Verb restart_verb;
extern const Verb rebuild_verb;
extern const Verb verify_verb;
