/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Describes a transaction of a binlog in one line, for the verb "transactions". */

#include "mysql/binlog/reader.h"

/* The line lists the transaction's statements, and for row events the operation and the table, such as
 * "DELETE shop.orders". A statement is cut off at IDENTIFIED, so that no password or password hash shows.
 *
 * Returns whether any of these items contains the text, ignoring case. A NULL text always matches. */
int transaction_summarize(const Binlog *binlog, uint64_t offset, uint64_t size, const char *text, char **ret);
