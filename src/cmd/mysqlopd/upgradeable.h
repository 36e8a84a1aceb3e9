/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Tells the Operator Lifecycle Manager (OLM) not to upgrade the operator while any MySQLCluster is electing a
 * primary or being restored. It does so through the condition Upgradeable of the OperatorCondition that
 * $OPERATOR_CONDITION_NAME names.
 *
 * Outside OLM that variable is not set. upgradeable_new() then returns NULL, which the other functions
 * accept. */

#include "lib/kube/client.h"

typedef struct Upgradeable Upgradeable;

/* The client and the namespace must outlive the Upgradeable. */
Upgradeable *upgradeable_new(KubeClient *client, const char *namespace);
void upgradeable_free(Upgradeable *upgradeable);

/* Call it as an informer calls on_change, for a MySQLCluster. */
void upgradeable_update(Upgradeable *upgradeable, Json *old, Json *current);

/* The condition is written only while this is enabled. Enable it only on the leader, and only once its cache
 * has every cluster. */
void upgradeable_set_enabled(Upgradeable *upgradeable, bool allowed);
