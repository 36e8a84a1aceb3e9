/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Keeps the primary's databases and accounts as the daemon wishes them (protocol/accounts.h), and puts right
 * what is changed by hand. Its SQL has a thread and an account of its own, and ends when the member stops
 * leading. */

#include "cmd/mysqlop-agent/agent.h"

typedef struct Steward Steward;

/* Answers the daemon's PUT. */
void steward_take_wishes(Agent *agent, HttpCall *call);

void steward_update(Agent *agent);
void steward_free(Steward *steward);

/* The cluster's DNS domain, from the search list in a pod's resolv.conf, or NULL. */
char *resolver_domain(const char *text, const char *peer_domain);
