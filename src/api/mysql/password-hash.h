/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The password hashes that MySQL keeps in mysql.user, for the three plugins that a MySQLUser can have:
 *
 *     caching_sha2_password   $A$, the rounds in thousands as three hex digits, $, 20 bytes of salt, the
 * digest sha256_password         $5$, 20 bytes of salt, $, the digest mysql_native_password   *, and 40 hex
 * digits
 *
 * The agent tests a password against the hash, and never by logging in. A login cannot tell an account's two
 * passwords apart, is impossible for an account that is limited to other hosts, and with a wrong password
 * counts towards FAILED_LOGIN_ATTEMPTS. */

#include "lib/base/json.h"

#define PLUGIN_CACHING_SHA2 "caching_sha2_password"
#define PLUGIN_NATIVE "mysql_native_password"
#define PLUGIN_SHA256 "sha256_password"

/* The plugin that makes such a hash. NULL for any other text, and for NULL. */
const char *password_hash_plugin(const char *hash);

/* False if either is NULL, or if the hash has no known format. A test takes milliseconds, so `memo`, a JSON
 * object that the caller keeps for one account, remembers the last few results. It may be NULL. */
bool password_hash_matches(const char *hash, const char *password, Json *memo);

/* Notes that MySQL has just made this hash of the password, which holds whatever its format is. */
void password_hash_remember(const char *hash, const char *password, Json *memo);

/* Decodes the hash under a key of a Secret's data. It may be written as it is, or in hex with or without 0x.
 * The message of -EINVAL is meant to follow the Secret's name, and never quotes the hash. */
int password_hash_from_data(Json *data, const char *key, char **ret, Error *error);
