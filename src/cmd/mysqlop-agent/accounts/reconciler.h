/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Keeps the primary's databases and accounts as the daemon wants them (protocol/accounts.h), and undoes
 * changes that are made by hand.
 *
 * The daemon sends all desired accounts in one PUT, and reads the results from the response, which stays open
 * until none of them has an error. The reconciler keeps the desired accounts in memory only, and applies them
 * again every 30 s. Its SQL has a thread and a MySQL account of its own, and is killed when the member stops
 * being the primary. */

#include "cmd/mysqlop-agent/identity.h"
#include "lib/base/worker.h"
#include "lib/net/http-server.h"
#include "topology/member/member.h"

typedef struct AccountReconciler AccountReconciler;

AccountReconciler *account_reconciler_new(WorkerGroup *workers, const Identity *identity);
void account_reconciler_free(AccountReconciler *reconciler);

/* Answers the daemon's PUT, and notifies if it has taken the desired accounts. Only a primary takes them. */
void account_reconciler_accept(AccountReconciler *reconciler, HttpCall *call, bool is_primary);

/* Starts a pass over the desired accounts if one is due, or gives them up if the member is no longer the
 * primary. */
void account_reconciler_update(AccountReconciler *reconciler, usec_t now, const Member *member,
                               const char *password);

/* Once after each pass that has set or confirmed root's password: that password, which the caller frees.
 * Otherwise NULL. */
char *account_reconciler_collect_root_password(AccountReconciler *reconciler);
