/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Tells the routers where their clients can go (protocol/announcement.h).
 *
 * Routers have no certificates, and there may be one on every node, so they get a port and limits of their
 * own. Unlike a report, an announcement is never held back, and does not wait for the record to be stored:
 * it decides nothing, and clients wait for it. */

#include "cmd/mysqlop-agent/tls-files.h"
#include "protocol/announcement.h"
#include "topology/member/member.h"

typedef struct Announcer Announcer;

int announcer_new(sd_event *event, const TlsFiles *tls, Announcer **ret, Error *error);
void announcer_free(Announcer *announcer);

/* For new connections. */
int announcer_set_certificates(Announcer *announcer, const TlsFiles *tls, Error *error);

/* What the member has to announce. `report` is its current one, and `addresses` may be NULL. */
Announcement announcement_build(const Member *member, const Report *report, Json *addresses);

/* Sends the announcement to every router, unless they have it already. It then takes the announcement over,
 * and leaves it zeroed. */
void announcer_update(Announcer *announcer, Announcement *announcement);
