/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "mysql/accounts/system.h"
#include "mysql/client/sql.h"

/* How a worker logs in to the local mysqld, over its socket. The supervisor makes up the password anew for
 * each start of mysqld, so a job copies it each time that it is started. */
static inline SqlLogin local_login(const char *password) {
    return (SqlLogin){.user = ACCOUNT_AGENT, .password = password};
}
