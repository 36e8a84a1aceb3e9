/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A seed leaves out some of the upstream's accounts and grants, such as root@localhost. So an account
 * statement may fail on a standby that has succeeded on the upstream, and stop the applier.
 *
 * MySQL logs such a statement as a transaction of its own, and carries out all of it or nothing. The agent
 * puts an empty transaction in its place, but only if no account is then left with a password or a privilege
 * that the upstream has taken from it. The standby's replicas get the empty transaction too. */

#include "mysql/accounts/import/target.h"

typedef struct AccountFailure {
    char *summary; /* printable, and without a hash; NULL unless an account statement has failed */
    char *refusal; /* why it must not be skipped, or NULL */
} AccountFailure;

void account_failure_done(AccountFailure *failure);
#define _cleanup_account_failure_ _cleanup_(account_failure_done)

static inline bool account_failure_is_skippable(const AccountFailure *failure) {
    return failure->summary && !failure->refusal;
}

/* Decides from an applier's error and the server's accounts, without I/O. */
AccountFailure account_failure_judge(unsigned number, const char *message, const Target *target);

/* The same for the error at which this server's applier has stopped. *ret must be zeroed. */
int account_failure_read(Sql *sql, AccountFailure *ret, Error *error);

/* Skips the failed transaction if that is allowed, and logs it. The applier must be stopped. It works under
 * super_read_only. */
int account_failure_skip(Sql *sql, Error *error);
