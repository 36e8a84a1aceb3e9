/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The verb "decrypt" copies a store into a directory without encryption. It is meant for any host, so it
 * takes everything from its command line, and nothing from a pod's environment.
 *
 * It may be the last resort after a disaster. So it goes on past an object that is damaged or whose key is
 * missing, and fails only at the end. The copy has nothing that has not passed its checks. */

#include "cmd/mysqlop-backup/verbs/verb.h"

VerbFunction backup_verb_decrypt;
