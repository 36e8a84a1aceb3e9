/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Keeps root and the declared accounts in mysqld's caching_sha2_password cache (mysql/accounts/login.h), on
 * every member and whatever its role. A new primary is therefore ready for them, and a failover waits for
 * nothing here.
 *
 * The daemon sends the passwords (protocol/accounts.h), which are kept in memory only. mysqld does not tell
 * what its cache holds. So this part watches the counters of the statements that can empty the cache, such as
 * FLUSH PRIVILEGES, and logs in as every account again when one has moved, and when mysqld has started. */

#include "cmd/mysqlop-agent/identity.h"
#include "cmd/mysqlop-agent/mysqld/supervisor.h"
#include "lib/base/worker.h"
#include "lib/net/http-server.h"

typedef struct LoginCache LoginCache;

LoginCache *login_cache_new(WorkerGroup *workers, const Identity *identity);
void login_cache_free(LoginCache *cache);

/* Answers the daemon's PUT, and notifies if it has taken the logins. */
void login_cache_accept(LoginCache *cache, HttpCall *call);

void login_cache_update(LoginCache *cache, usec_t now, const MysqldProcess *process);

/* Fills in the report's fields about logins, and mysqld's public key. */
void login_cache_report(const LoginCache *cache, Report *report);
