/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* All that is kept of a look at the members: what status is to say, and what is to be done in Kubernetes.
 *
 *   shards    as in status
 *   members   [{role, version, message}], by ordinal; silent without a role, and not ready with a message
 *   closed    {reason, message}, unless every slot is served
 *   pending   {reason, message, stuck}, unless nothing is left to do
 *   exposed   {reason, message}, unless it would survive the loss of any node
 *   scaling   whether members or shards are yet to come or go
 *   updating  whether a pod is outdated
 *   certified whether every member has answered over TLS
 *   restart   the UID of the pod to delete
 *   release   whether the members beyond spec.replicas may go
 */

#include "controllers/redis/decide/decide.h"

Json *redis_summary_new(const RedisLayout *layout, const RedisDecision *decision);
