/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Tells OLM not to replace the daemons during an election or a restore, through the OperatorCondition that
 * $OPERATOR_CONDITION_NAME names. Without that variable there is no Upgradeable, and NULL does for one. */

#include "lib/kube/client.h"

typedef struct Upgradeable Upgradeable;

/* The client and the namespace must outlive it. */
Upgradeable *upgradeable_new(KubeClient *client, const char *namespace);
void upgradeable_free(Upgradeable *upgradeable);

/* As an informer's on_change, for a MySQLCluster. */
void upgradeable_update(Upgradeable *upgradeable, Json *old, Json *current);

/* Only a daemon that leads, and has seen every cluster, may speak. */
void upgradeable_set_enabled(Upgradeable *upgradeable, bool allowed);
