/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Decides what the cluster gets of a dump's accounts, and writes the SQL for it. No account gets more than it
 * had, and whatever it does not get is put on a list. Nothing here talks to MySQL.
 *
 * The SQL runs after the rest of the dump, since a grant on a table needs the table. It comes in stages, so
 * that a statement runs only once those that it depends on have succeeded. An account is locked and marked as
 * the import's (mysql/accounts/placeholder.h) until its last statement, so another import can finish the work
 * of one that broke off. For the same reason it can take the place of a definer's placeholder. */

#include "mysql/accounts/import/dump-accounts.h"
#include "mysql/accounts/import/target.h"

typedef enum AccountStage {
    ACCOUNT_STAGE_CREATE,   /* a locked account without privileges */
    ACCOUNT_STAGE_GRANT,    /* its requirements, limits, privileges and roles */
    ACCOUNT_STAGE_PASSWORD, /* its password, and the end of the lock */
    ACCOUNT_STAGE_COUNT,
} AccountStage;

typedef struct AccountPlan AccountPlan;

/* `databases` are those that the import has filled. All three must outlive the plan. */
AccountPlan *account_plan_new(const DumpAccounts *dump, const Target *target, char *const *databases);
void account_plan_free(AccountPlan *plan);
DEFINE_CLEANUP(AccountPlan *, account_plan_free)

/* Call this for each stage in turn. It returns the stage's script, which holds passwords and their hashes, or
 * NULL if there is nothing to do. Run it to its end whatever fails, and report each failure before the next
 * stage. */
char *account_plan_script(AccountPlan *plan, AccountStage stage);

/* For a caller that runs the latest script one statement at a time. Returns NULL beyond the last. */
const char *account_plan_statement(const AccountPlan *plan, size_t index, uint64_t *ret_line);

/* Reports that the statement in this line of the latest script has failed. Returns false if the line is no
 * account's. */
bool account_plan_fail(AccountPlan *plan, uint64_t line, const char *message);

/* The results, after the last stage. The first is an array of the accounts that the cluster has got, quoted
 * for SQL. The second has an object for each thing to tell, with a `message` and mostly an `account`. */
Json *account_plan_imported(const AccountPlan *plan);
Json *account_plan_notes(const AccountPlan *plan);
