/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Follows the Secrets that the kubelet mounts and renews. New certificates go to the agent's own port and to
 * mysqld, where connections that are open keep the old ones. Root's password goes into PATH_ROOT_OPTIONS. */

#include "cmd/mysqlop-agent/agent.h"

typedef struct Secrets Secrets;

void secrets_update(Agent *agent);
void secrets_free(Secrets *secrets);

/* Root has this password now, which the mount may take a minute to show. */
void secrets_offer_root(Agent *agent, const char *password);
