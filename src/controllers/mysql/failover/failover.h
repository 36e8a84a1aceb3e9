/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The daemon's side of the failover protocol (docs/failover.md) for one cluster.
 *
 * It keeps a link to the agent of each pod (agent-link.h), gives their reports to topology_decide(), stores
 * the record that results (record-store.h), and sends the stored record to the agents. The rules of an
 * election are not here but in src/topology/election.
 *
 * The Cluster calls the functions below in each step, in the order in which they are declared. */

#include "controllers/mysql/cluster/config.h"
#include "controllers/mysql/cluster/pods.h"
#include "controllers/mysql/cluster/step-trigger.h"
#include "controllers/mysql/failover/state.h"
#include "lib/net/http-client.h"
#include "protocol/desired-state.h"

typedef struct Failover Failover;

/* on_stored() is as for record_store_new(). */
Failover *failover_new(ResourceHandle *handle, StepTrigger *trigger, void (*on_stored)(void *userdata),
                       void *userdata);
void failover_free(Failover *failover);

/* The pointer stays the same for as long as the Failover exists. */
const FailoverState *failover_state(const Failover *failover);

/* Reads status.topology from the MySQLCluster. */
void failover_observe_record(Failover *failover, Json *object);

/* The client is borrowed, and may be NULL. Links are closed unless they are to be kept and there is
 * a client. */
void failover_set_client(Failover *failover, HttpClient *client, bool keep_links);

/* Opens and closes links to match the pods. */
void failover_observe_pods(Failover *failover, const PodFacts pods[static MEMBERS_MAX]);

/* Fills in the input but for the fields that other parts contribute. Returns false if nothing can be decided,
 * since the size or the record is unknown or the cache is still filling. Otherwise failover_decide() must
 * follow. */
bool failover_prepare_input(Failover *failover, const ClusterConfig *config,
                            const PodFacts pods[static MEMBERS_MAX], bool stopped, DecisionInput *ret);
void failover_decide(Failover *failover, const DecisionInput *input, bool stopped);

bool failover_is_storing(const Failover *failover);

/* Completes the desired state with the stored record and what follows from the reports, and sends it to each
 * agent that lacks it. The damaged members are not offered as donors for a clone. */
void failover_send(Failover *failover, const DesiredState *partial, MemberSet damaged);

/* In place of failover_send(), for a daemon that may not write. */
void failover_stop_sending(Failover *failover);

/* Begins to store the record of the latest decision, if that has a new one. */
void failover_store_record(Failover *failover);
