/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Locks a MySQLUser's account in the clusters that the resource has left, so that an application which has
 * not heard of the move cannot go on writing there.
 *
 * status.leaving names those clusters until each has done so, or is gone. It is written together with the new
 * status.cluster, so a move outlasts the daemon. A Move has an entry in the account set of each. */

#include "controllers/mysql/account/account-set.h"
#include "controllers/mysql/cluster/reference.h"

typedef struct Move Move;

Move *move_new(ResourceHandle *handle);
void move_free(Move *move);

/* Follows the resource's status. Each cluster that is being left gets `lock` as its desired account, which is
 * copied. With NULL the account is left alone for now. */
void move_update(Move *move, Json *object, Json *lock);

/* Fills in the observation's fields about the clusters that are being left. */
void move_observe(const Move *move, const ClusterReference *clusters, AccountObservation *observation);
