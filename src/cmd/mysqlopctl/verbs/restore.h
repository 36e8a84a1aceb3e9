/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* `restore`: creates a new MySQLCluster from the backups of another, and waits until the new one accepts
 * writes. */

#include "cmd/mysqlopctl/options.h"

extern const Verb restore_verb;
