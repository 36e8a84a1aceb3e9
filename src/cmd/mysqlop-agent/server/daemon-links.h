/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The links over which daemons read this member's reports. A link is the endless HTTP response to a daemon's
 * request, with one report in JSON on each line. An empty line is a heartbeat.
 *
 * Standby daemons link too, but only the daemon that leads sends a desired state, and it may do so on another
 * connection. So the agent cannot tell which link is the leader's. It counts the leader as linked from the
 * moment that a desired state arrives until any link ends. It then reports that it does not know the leader,
 * and a leader that is still there sends the desired state again. */

#include "lib/base/notifier.h"
#include "lib/net/http-server.h"
#include "topology/member/failure-detector.h"

typedef struct DaemonLinks DaemonLinks;

/* Notifies when a link begins or ends. */
DaemonLinks *daemon_links_new(Notifier notifier);
void daemon_links_free(DaemonLinks *links);

/* Answers the call with a new link. */
void daemon_links_accept(DaemonLinks *links, HttpCall *call);

/* A desired state has arrived, so some daemon leads. */
void daemon_links_note_leader(DaemonLinks *links);
bool daemon_links_know_leader(const DaemonLinks *links);

/* Notes whether the leader is linked at this time, and returns the history up to now. */
DaemonHistory daemon_links_update(DaemonLinks *links, usec_t now);

/* Whether a link has begun since the last report was sent. */
bool daemon_links_await_report(const DaemonLinks *links);

void daemon_links_send_report(DaemonLinks *links, const char *line);

/* A daemon that has asked for fewer heartbeats gets only those that are due. */
void daemon_links_send_heartbeat(DaemonLinks *links);
