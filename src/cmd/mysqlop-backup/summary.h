/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What a transaction did, in a line. */

#include "mysql/binlog/reader.h"

/* Gives its statements and, for rows, such as "DELETE shop.orders", with no password or hash of one. Returns
 * whether any of those has the text, in either case; NULL matches all. */
int transaction_summarize(const Binlog *binlog, uint64_t offset, uint64_t size, const char *text, char **ret);
