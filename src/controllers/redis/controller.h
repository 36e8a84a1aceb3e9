/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The controller of RedisCluster. It is two loops, which meet in a RedisSummary.
 *
 * The Redis loop does what the runtime cannot. redis_observe() reads the spec, the pods and the Secrets from
 * the cache. A poll (poll.h) then queries every member, lets redis_decide() choose the next action, and sends
 * that action's commands. Polls follow each change in Kubernetes, and repeat until nothing is left to do.
 * Only the daemon that holds the Lease polls.
 *
 * The Kubernetes loop is an ordinary pass of the runtime. redis_reconcile() plans the children and the status
 * from the cache and from the summary of the latest poll. It also deletes the pods and claims that the
 * summary asks it to.
 *
 * controller.c holds the state of one RedisCluster: when to poll, and which summary the passes see. */

#include "lib/runtime/runtime.h"

extern const Controller redis_cluster_controller;
