/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Runs mysqlopctl's own statements on a member, whatever its role, and also when it has no connection left or
 * is closed to clients. They do not show in performance_schema's digests. */

#include "cmd/mysqlopctl/transport/transport.h"

/* Gives an array with an object for each row, whose keys are the names of the columns. Each value is a string
 * that is safe to print, and NULL is "NULL". A statement that mysqld refuses gives -EREMOTEIO, and the
 * client's message, such as "ERROR 1094 (HY000) at line 1: Unknown thread id". ret may be NULL. */
int member_query(Transport *transport, const char *member, const char *statement, Json **ret, Error *error);
