/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* TCP sockets, and noticing that a peer's host has died. */

#include "lib/base/clock.h"

/* Makes the kernel break the connection once the peer's host has acknowledged nothing for this long, whether
 * the connection is idle (TCP keep-alive) or has data in flight (TCP_USER_TIMEOUT). The timeout is capped at
 * an hour. Connections accepted from a listening socket inherit the setting. */
void tcp_set_dead_peer_timeout(int fd, usec_t timeout);

/* Makes the kernel break an idle connection once the peer's host has not answered for this long, which should
 * be 5 s or more. Unlike the above, it spares a peer that is alive and does not read. It is inherited too. */
void tcp_set_keep_alive(int fd, usec_t timeout);

/* The counterpart for a connection with data in flight: whether the peer's host has acknowledged nothing for
 * this long, though the kernel has asked it repeatedly. */
bool tcp_peer_is_dead(int fd, usec_t timeout);

/* Both return a socket that does not block, sends small packets at once, and queues little for a peer that
 * does not read. The first listens on every address, IPv4 and IPv6. The second takes a numeric address, and
 * its socket becomes writable when the attempt has ended. */
int tcp_listen(uint16_t port);
int tcp_connect(const char *address, uint16_t port);
int tcp_connect_result(int fd);

/* Makes close() send a reset, and discard what has not been sent. */
void tcp_reset_on_close(int fd);

/* Whether there is at least one byte to read. */
bool tcp_has_input(int fd);

/* How many of the bytes that were written the peer's host has yet to acknowledge. */
size_t tcp_unacknowledged(int fd);
