/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Makes one wish of protocol/accounts.h come true. Nothing is written where nothing differs. */

#include "lib/base/json.h"
#include "mysql/client/sql.h"

/* Returns whether it has changed anything, and sets *usable also on failure. The notes are an object for this
 * function alone, in which it remembers passwords that it has found to be right. */
int desired_account_apply(Sql *sql, Json *wish, Json *notes, bool *usable, Error *error);
