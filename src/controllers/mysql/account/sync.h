/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Sends a cluster's desired accounts (account-set.h) and root's password to the agent of its primary,
 * whenever they change or the primary does. The agent keeps its answer open while any of them fails, and adds
 * a line when a result changes, so nothing is polled. protocol/accounts.h describes the request.
 *
 * It owns the part that sends the passwords to all members (login-sync.h). */

#include "controllers/mysql/cluster/config.h"
#include "controllers/mysql/cluster/credential-cache.h"
#include "controllers/mysql/cluster/step-trigger.h"
#include "controllers/mysql/failover/state.h"

typedef struct AccountSync AccountSync;

AccountSync *account_sync_new(ResourceHandle *handle, StepTrigger *trigger);
void account_sync_free(AccountSync *sync);

/* One of the cluster's Secrets has changed: root's password, or the CA that connection Secrets contain. */
void account_sync_note_credentials(AccountSync *sync);

/* Asks for a pass over each of the cluster's databases and users. */
void account_sync_wake(const AccountSync *sync);

/* Call it in every step. It sends a request if one is due, and ends the open one if the daemon may
 * not write. */
void account_sync_update(AccountSync *sync, const ClusterConfig *config, const FailoverState *failover,
                         const CredentialCache *credentials, bool may_write);

/* The DNS domain of the Kubernetes cluster, which comes with the agent's answer. NULL before the first. */
const char *account_sync_dns_domain(const AccountSync *sync);
