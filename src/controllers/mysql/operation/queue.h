/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The MySQLOperations of one cluster. They run one at a time, oldest first. Those that run a Job (job.h) take
 * no turn.
 *
 * The queue chooses the active operation. Once the stored status of that operation says Running, the queue
 * turns it into a Request for the topology decision, or for a Restart into a set of pods for the rollout. It
 * keeps the outcome for operation_decide(), which writes it into the operation's status. The queue itself
 * writes nothing.
 *
 * Whoever hears that a Cutover has failed may open the source to writers again. So only the topology decision
 * fails one that runs (topology/election/cutover.h), and no time-out or shortcut here or in decide.h does. */

#include "controllers/mysql/cluster/pods.h"
#include "controllers/mysql/failover/state.h"
#include "controllers/mysql/routing/state.h"
#include "lib/runtime/runtime.h"

typedef struct OperationQueue OperationQueue;

typedef struct OperationQueueState {
    const char *active; /* the name of the active operation, or NULL */
    size_t length;      /* how many operations have not ended, the active one included, but none with a Job */
    bool has_promotion; /* one of them is a Promote */

    /* Of the active operation's request. */
    Outcome outcome;
    const char *refusal; /* why it waits or has failed, or NULL */
} OperationQueueState;

/* The handle is the cluster's, and the controller that of MySQLOperation. */
OperationQueue *operation_queue_new(ResourceHandle *handle, const Controller *operations);
void operation_queue_free(OperationQueue *queue);

/* Reads the cluster's operations from the cache. */
void operation_queue_observe(OperationQueue *queue);

/* For DecisionInput.request. The request's age counts from when may_run became true. */
Request operation_queue_request(OperationQueue *queue, bool may_run);

/* Takes the request's outcome from the decision that has just been made. A new primary counts only once
 * clients can reach it. */
void operation_queue_note_decision(OperationQueue *queue, const FailoverState *failover, bool storing_record,
                                   Reach reach);

/* The members whose present pod a running Restart is to replace, and whether that Restart is of the whole
 * cluster. */
MemberSet operation_queue_pods_to_restart(const OperationQueue *queue,
                                          const PodFacts pods[static MEMBERS_MAX]);
bool operation_queue_restarts_all(const OperationQueue *queue);

/* Asks for a pass over each operation that has not ended. */
void operation_queue_wake(const OperationQueue *queue);

/* Its strings are valid until the cluster's next step. */
OperationQueueState operation_queue_state(const OperationQueue *queue);
