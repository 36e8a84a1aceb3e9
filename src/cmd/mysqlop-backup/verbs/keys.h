/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The verb "keys" tells which encryption keys a source still needs. It reads the header of every object,
 * since any one of them may be the last with its key. It needs no key itself. */

#include "cmd/mysqlop-backup/verbs/verb.h"

VerbFunction backup_verb_keys;
