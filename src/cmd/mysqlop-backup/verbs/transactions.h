/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The verb "transactions": searches the archive by time and by text, and prints a line for each transaction.
 * An admin uses it to find the GTID of a mistake, in order to restore to just before it. */

#include "cmd/mysqlop-backup/verbs/verb.h"

int backup_verb_transactions(const VerbRequest *request, Json **ret, Error *error);
