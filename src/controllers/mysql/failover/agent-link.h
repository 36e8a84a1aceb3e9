/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The connection to one member's agent at one address. The agent streams its reports up, and the daemon sends
 * the desired state down (protocol/agent.h). A link reconnects for as long as it exists. */

#include "controllers/mysql/failover/state.h"
#include "lib/net/http-client.h"
#include "lib/runtime/runtime.h"

typedef struct AgentLink AgentLink;

typedef struct AgentLinkOptions {
    sd_event *event;
    HttpClient *client;           /* must last until the link is freed or given another */
    const ResourceHandle *handle; /* of the cluster, for the log; outlives the link */
    int member;
    const char *address;

    /* The Contact has changed. affects_status is false if only the figures that every write moves have, such
     * as the GTID sets. It must not free the link. */
    void (*on_change)(bool affects_status, void *userdata);
    void *userdata;
} AgentLinkOptions;

AgentLink *agent_link_new(const AgentLinkOptions *options);
void agent_link_free(AgentLink *link);

/* The pointer stays the same for as long as the link exists. */
const Contact *agent_link_contact(const AgentLink *link);

/* For the requests that the link makes from now on. */
void agent_link_set_client(AgentLink *link, HttpClient *client);

/* Connects at once if the link is down, and retries quickly for a while. Call it when the pod has changed,
 * since its agent may be about to answer. */
void agent_link_retry_now(AgentLink *link);

/* The agent gets this JSON text now, and again whenever it reconnects. The epoch is that of the record in it.
 * NULL tells the agent that this daemon no longer leads. */
void agent_link_set_desired_state(AgentLink *link, const char *desired, uint64_t epoch);
