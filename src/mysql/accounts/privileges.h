/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What an account may do, as an object from a target to the set of privileges on it. Both are ready for use
 * in a statement:
 *
 *     {"*.*": {"PROCESS": true}, "`shop`.`orders`": {"SELECT (`id`)": true}, "": {"`a role`@`%`": true}}
 */

#include "lib/base/json.h"
#include "mysql/client/sql.h"

#define PRIVILEGES_GLOBAL "*.*"
#define PRIVILEGES_ROLES ""

/* The statements that lead from one to the other. Grants come first, so that a right which is only being
 * widened or narrowed is never missing. */
char **privileges_statements(const char *account, Json *have, Json *want);

/* From a MySQLUser's grants, with names as this server stores them. */
int privileges_from_grants(Sql *sql, Json *grants, Json **ret, Error *error);

/* Gives the account those rights and no others, and returns whether that took any change. One statement that
 * fails does not keep the others from running. */
int privileges_converge(Sql *sql, const char *user, const char *host, Json *want, Error *error);

char *account_quote(const char *user, const char *host);
