/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The MySQLDatabases and MySQLUsers that name one cluster, and the place where they meet that cluster.
 *
 * Each such resource (resource.h) has an entry in the set, into which it puts the account that it wants: a
 * "desired account", which is also the word for a desired database. The cluster (sync.h) collects all of them
 * for the primary's agent, and puts the agent's result for each back into its entry.
 *
 * A cluster and its accounts are created and deleted in any order, so neither can own the other. A set exists
 * for as long as it has a cluster or an entry, and is found by the cluster's namespace and name.
 *
 * Two resources may name the same thing in MySQL. They are then "competitors", and only one of them manages
 * it. */

#include "controllers/mysql/account/decide.h"
#include "controllers/mysql/cluster/step-trigger.h"

typedef struct AccountSet AccountSet;
typedef struct AccountEntry AccountEntry;

/* For the cluster. The trigger is pulled whenever a desired account changes. */

AccountSet *account_set_attach(ResourceHandle *cluster, StepTrigger *trigger);
void account_set_detach(AccountSet *set);

/* Asks for a pass over every resource in the set. */
void account_set_wake(const AccountSet *set);

/* Whether any desired account has changed since the last call. */
bool account_set_take_changed(AccountSet *set);

/* Adds the desired accounts to the "wishes" of a request (protocol/accounts.h), or with NULL notes that the
 * request has none of them. Results are accepted only for the accounts that were collected last, and are
 * still the same. */
void account_set_collect(AccountSet *set, Json *desired_accounts);

/* Takes the "outcomes" and the "revision" of the agent's answer. */
void account_set_take_results(AccountSet *set, Json *outcomes, int64_t revision);

/* Adds the users to the "logins" of a request. */
void account_set_collect_logins(const AccountSet *set, Json *logins);

/* Whether the primary has applied a login that the members have yet to confirm. */
bool account_set_awaits_logins(const AccountSet *set);

/* The present logins work on every member that serves clients, but for those whose keys `pending` has. */
void account_set_confirm_logins(AccountSet *set, Json *pending);

/* For a request that was refused as a whole. */
void account_set_fail(AccountSet *set, const char *failure);

/* For a MySQLDatabase or a MySQLUser. */

/* The MySQL name is what the resource stands for, such as "account shop@%". Competitors have the same. It
 * is NULL in a cluster that the resource has left, where it competes with none. */
AccountEntry *account_entry_new(ResourceHandle *handle, Json *object, const char *cluster,
                                const char *mysql_name);
void account_entry_free(AccountEntry *entry);

/* Whether the entry is still the right one for the resource, which may have moved to another cluster. */
bool account_entry_matches(const AccountEntry *entry, Json *object, const char *mysql_name);

/* Reads from the resource what decides between competitors, and asks for a pass over them. */
void account_entry_update(AccountEntry *entry, Json *object);

/* The desired account is copied. NULL leaves the account in MySQL alone. A change resets the result. */
void account_entry_set_desired(AccountEntry *entry, Json *desired);

/* The same for a user's value in "logins". Call it only together with account_entry_set_desired(). */
void account_entry_set_login(AccountEntry *entry, Json *login);

typedef struct AccountEntryState {
    const char *cluster;
    bool owns_name; /* the stored status says that this resource manages the MySQL name */
    bool has_competitor;
    const char *preferred_competitor; /* the kind and name of one that comes before this resource, or NULL */
    ApplyResult result;
    const char *failure;
    bool keeps_old_password;
    usec_t unconfirmed_since; /* when the primary applied a login that other members may lack, or 0 */
} AccountEntryState;

/* Its strings are valid until the loop next runs. */
AccountEntryState account_entry_state(const AccountEntry *entry);
