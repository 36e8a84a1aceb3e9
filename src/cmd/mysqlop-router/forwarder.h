/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Accepts the clients' connections, and leads each through its life:
 *
 *   held         there is no member to try
 *   connecting   a member has been chosen
 *   connected    its host has accepted the connection, and no byte has been passed yet
 *   forwarding   from the first byte on, the client is bound to that member
 *
 * Until the last state, a connection goes back to the first whenever its member fails it or stops being a
 * target, and the client notices nothing.
 *
 * The sockets are in an epoll set of the forwarder's own, since sd-event makes several system calls for each
 * event. The program sleeps in forwarder_run(), and the descriptor of its sd-event loop is one more member of
 * that set. There are no timers either: a periodic sweep over the connections finds what is overdue. */

#include "cmd/mysqlop-router/routes.h"
#include "lib/base/buffer.h"

#define HOLD_USEC (30 * USEC_PER_SEC)

typedef struct Forwarder Forwarder;

/* Starts listening. A connection takes two of the sockets, or one while it is held. */
int forwarder_new(int wake_fd, size_t sockets_max, Forwarder **ret, Error *error);

/* Resets the connections that are left. */
void forwarder_free(Forwarder *forwarder);

/* Forwards until wake_fd is readable or the forwarder has stopped. Without `wait`, it handles only the events
 * that are ready now. */
int forwarder_run(Forwarder *forwarder, bool wait);

/* Acts at once: it resets the connections to a deposed primary, and releases those that are held. */
void forwarder_set_routes(Forwarder *forwarder, const Routes *routes);

/* Begins to let the clients go, which takes less than the pod's grace period. */
void forwarder_stop(Forwarder *forwarder);
bool forwarder_is_listening(const Forwarder *forwarder);
bool forwarder_has_stopped(const Forwarder *forwarder);

void forwarder_write_metrics(const Forwarder *forwarder, Buffer *out);
