/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The connection to one member's agent at one address: reports come up, and orders go down. It keeps trying
 * for as long as it exists. */

#include "controllers/mysql/cluster/observation.h"
#include "lib/net/http-client.h"
#include "lib/runtime/runtime.h"

typedef struct AgentLink AgentLink;

/* The client must outlive the link. */
typedef struct AgentLinkOptions {
    sd_event *event;
    HttpClient *client;
    const ResourceHandle *handle; /* for the log; outlives the link */
    int member;
    const char *address;
    const Contact **shown; /* points to its contact for as long as it exists, and is then set to NULL */

    /* Notable is more than the figures that every write moves. It must not free the link. */
    void (*on_change)(bool notable, void *userdata);
    void *userdata;
} AgentLinkOptions;

/* A client that agents take for the daemon, from the data of Secret <name>-internal. */
int agent_client_new(sd_event *event, Json *credentials, HttpClient **ret, Error *error);

AgentLink *agent_link_new(const AgentLinkOptions *options);
void agent_link_free(AgentLink *link);

/* For the requests that it makes from now on. */
void agent_link_set_client(AgentLink *link, HttpClient *client);

/* Something has happened to the pod, so its agent may be about to answer. */
void agent_link_retry_now(AgentLink *link);

/* The agent gets these now, and again whenever it reconnects. NULL withdraws them. */
void agent_link_set_desired_state(AgentLink *link, const char *desired, uint64_t epoch);
