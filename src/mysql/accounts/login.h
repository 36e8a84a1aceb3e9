/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Gets an account's passwords into the local mysqld's caching_sha2_password cache.
 *
 * A client with neither TLS nor the server's public key can log in only with a password that is in that
 * cache, and only a login puts one there. mysqld does so as soon as it has checked the password, even if it
 * then refuses the session. So this works in offline_mode, and on the administrative port. */

#include "lib/base/json.h"
#include "mysql/client/sql.h"

/* Takes one value of "logins" (protocol/accounts.h). `sql` is a connection that can read mysql.user, and
 * `address` is the pod's own. `memo` is a JSON object that starts empty, and that the caller keeps for this
 * account from call to call.
 *
 * Returns 1 once the account has the password on this member, and none that has been ended, and all that can
 * be cached is. Returns 0 if it is too early, as on a replica that has yet to apply the change. A wrong
 * password is never tried. */
int login_fill_cache(Sql *sql, Json *login, const char *address, Json *memo, Error *error);

/* A number that changes whenever mysqld begins a statement that may take something out of the cache. */
int login_count_evictions(Sql *sql, uint64_t *ret, Error *error);
