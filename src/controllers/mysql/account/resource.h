/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the daemon holds for one MySQLDatabase or MySQLUser: its entry in the cluster's account set
 * (account-set.h), and a user's password.
 *
 * A resource first stores in status.cluster that it owns its name in that cluster, and only then asks for
 * anything in MySQL. So of two resources with the same name, at most one ever changes or drops the
 * account. */

#include "controllers/mysql/account/decide.h"
#include "lib/runtime/runtime.h"

typedef struct AccountResource AccountResource;

AccountResource *account_resource_new(ResourceHandle *handle, const Controller *clusters);
void account_resource_free(AccountResource *account);

/* The resource or the Lease has changed. */
void account_resource_notify(AccountResource *account);

/* Works out the desired account, and puts it into the account set.
 *
 * It must precede each decision, so that the status never shows the result of an earlier spec or password as
 * that of the present one. Nor may it run earlier: only in a pass is it certain that this daemon leads, and
 * that every competitor is in the cache. */
void account_resource_update_desired(AccountResource *account);

/* Has no side effects. The result is valid until the loop next runs. */
AccountObservation account_resource_observation(const AccountResource *account);
