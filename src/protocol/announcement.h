/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What a member tells the routers.
 *
 * A router connects to every member's agent and GETs ANNOUNCEMENT_PATH. The response is an endless stream of
 * lines, each a whole Announcement in JSON: one at once, and another whenever any part changes. The router
 * checks the agent's certificate against the cluster's CA, and has no certificate of its own, so an
 * announcement holds nothing secret. The port is not the daemon's, so that no number of routers can keep the
 * daemon out.
 *
 * Members and routers are restarted at different times, so fields may only be added. */

#include "topology/record.h"

#define ANNOUNCEMENT_VERSION 1

#define ANNOUNCEMENT_PORT 9444 /* TLS, with the server name AGENT_TLS_NAME */
#define ANNOUNCEMENT_PATH "/v1/announcements"

typedef struct Announcement {
    /* From the newest record that the member knows. With epoch 0 it knows none. */
    uint64_t epoch;
    char cluster[VOLUME_ID_SIZE];
    RecordState state;
    Election election;
    Instance primary;

    /* About the member itself. */
    int member;
    char uuid[UUID_SIZE];
    bool takes_writers; /* it is the primary and open, and is not about to drain */
    bool takes_readers; /* it is a replica in service, and is not too far behind */
    bool source_silent; /* it is a replica that does not hear its source */

    Json *addresses; /* of all members' pods, as the daemon last gave them; may be NULL */
} Announcement;

void announcement_done(Announcement *announcement);
#define _cleanup_announcement_ _cleanup_(announcement_done)

/* Replaces what *ret held. */
int announcement_from_json(Json *json, Announcement *ret, Error *error);
Json *announcement_to_json(const Announcement *announcement);
