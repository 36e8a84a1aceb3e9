/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The connection to one member's agent at one address: reports come up, and orders go down. It keeps trying
 * for as long as it exists. */

#include "controllers/mysql/cluster/observation.h"
#include "lib/net/http-client.h"
#include "lib/runtime/runtime.h"

typedef struct Link Link;

/* The client must outlive the link. */
typedef struct LinkOptions {
    sd_event *event;
    HttpClient *client;
    const ResourceHandle *handle; /* for the log; outlives the link */
    int member;
    const char *address;
    const Contact **shown; /* points to its contact for as long as it exists, and is then set to NULL */

    /* Notable is more than the figures that every write moves. It must not free the link. */
    void (*on_change)(bool notable, void *userdata);
    void *userdata;
} LinkOptions;

/* A client that agents take for the daemon, from the data of Secret <name>-internal. */
int link_client_new(sd_event *event, Json *credentials, HttpClient **ret, Error *error);

Link *link_new(const LinkOptions *options);
void link_free(Link *link);

/* For the requests that it makes from now on. */
void link_set_client(Link *link, HttpClient *client);

/* Something has happened to the pod, so its agent may be about to answer. */
void link_hurry(Link *link);

/* The agent gets these now, and again whenever it reconnects. NULL withdraws them. */
void link_set_orders(Link *link, const char *desired, uint64_t epoch);
