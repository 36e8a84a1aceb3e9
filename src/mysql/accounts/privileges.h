/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Compares an account's privileges with those that a MySQLUser asks for, and grants and revokes the
 * difference.
 *
 * A privilege set is a JSON object. Each key is a target, as it stands after ON in a GRANT, and each value is
 * the set of privileges on that target. Roles are under the empty target. All names are already quoted for
 * SQL:
 *
 *     {"*.*": {"PROCESS": true}, "`shop`.`orders`": {"SELECT (`id`)": true}, "": {"`a role`@`%`": true}} */

#include "lib/base/json.h"
#include "mysql/client/sql.h"

#define PRIVILEGES_GLOBAL "*.*"
#define PRIVILEGES_ROLES ""

/* Returns the GRANT and REVOKE statements that turn `have` into `want`, or NULL if they are equal. The grants
 * come first, so that a privilege which only moves to a wider or narrower target is never missing in
 * between. */
char **privileges_statements(const char *account, Json *have, Json *want, bool partial_revokes);

/* Builds the privilege set for a MySQLUser's spec.grants. The server is asked whether it stores names in
 * lower case. */
int privileges_from_grants(Sql *sql, Json *grants, Json **ret, Error *error);

/* Gives the account exactly the privileges in `want`, and returns whether that took any change. If a
 * statement fails, the others are still run, and the first error is returned. */
int privileges_converge(Sql *sql, const char *user, const char *host, Json *want, Error *error);

/* Returns `user`@`host`, which belongs to the caller. */
char *account_quote(const char *user, const char *host);
