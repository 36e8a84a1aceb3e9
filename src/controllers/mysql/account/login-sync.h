/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Sends the passwords of root and of a cluster's users to the agent of every member, so that clients without
 * TLS can log in there, and tells the account set which of them work everywhere. protocol/accounts.h
 * describes the request.
 *
 * A set of logins has an ID that follows from its contents, and each agent reports the ID that it has. So a
 * request goes only to an agent that lacks the present set, and none goes out for a failover. */

#include "controllers/mysql/account/account-set.h"
#include "controllers/mysql/cluster/credential-cache.h"
#include "controllers/mysql/failover/state.h"

typedef struct LoginSync LoginSync;

LoginSync *login_sync_new(AccountSet *set, StepTrigger *trigger);
void login_sync_free(LoginSync *sync);

/* A desired account or root's password has changed. */
void login_sync_note_change(LoginSync *sync);

/* Call it in every step. */
void login_sync_update(LoginSync *sync, const FailoverState *failover, const CredentialCache *credentials,
                       bool may_write);

/* The RSA public key that every member uses, which is borrowed from a report. It is empty if a member is
 * known to use another, and NULL if that cannot be told yet. */
const char *members_public_key(const FailoverState *failover);
