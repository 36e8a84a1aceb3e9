/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* `backup`: creates a MySQLBackup, and waits until it has been verified and stored. */

#include "cmd/mysqlopctl/options.h"

extern const Verb backup_verb;
