/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "lib/base/clock.h"

/* Makes the kernel break the connection once the peer's host has acknowledged nothing for this long, whether
 * the connection is idle (TCP keep-alive) or has data in flight (TCP_USER_TIMEOUT). The timeout is capped at
 * an hour. Connections accepted from a listening socket inherit the setting. */
void tcp_set_dead_peer_timeout(int fd, usec_t timeout);
