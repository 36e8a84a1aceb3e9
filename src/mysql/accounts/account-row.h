/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What mysql.user says about an account, and whether a MySQLUser may change it.
 *
 * A MySQLUser marks its account with its own name, in a user attribute. The mark is replicated, backed up and
 * restored with the account, so it holds in whichever cluster the resource meets the account again. */

#include "mysql/client/sql.h"

#define ATTRIBUTE_OWNER "mysqlopUser"

typedef struct AccountRow {
    bool exists; /* otherwise the rest is zero */
    char *plugin;
    char *hash;
    char *old_hash; /* of the second password that RETAIN CURRENT PASSWORD keeps, or NULL */
    char *owner;    /* the value of ATTRIBUTE_OWNER, or NULL */
    uint64_t max_connections;
    bool limits_connections; /* by its own limits, or by the server's max_user_connections */
    bool requires_tls;
    bool expired;
    bool locked;
    bool has_our_lock;   /* it has ATTRIBUTE_PLACEHOLDER_LOCK, which a MySQLUser lifts */
    bool placeholder;    /* see placeholder.h */
    bool has_our_policy; /* PASSWORD_POLICY, which the agent sets with each password */
} AccountRow;

/* Replaces what *row held. */
int account_row_read(Sql *sql, const char *user, const char *host, AccountRow *row, Error *error);
void account_row_done(AccountRow *row);
#define _cleanup_account_row_ _cleanup_(account_row_done)

/* Whether the account is that of the MySQLUser with this name. */
bool account_row_belongs_to(const AccountRow *row, const char *resource);
