/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "lib/base/clock.h"

/* Has the kernel break the connection once its peer's host has not answered for so long, whether or not
 * anything is on its way there. The connections of a listening socket inherit this. */
void tcp_set_dead_peer_timeout(int fd, usec_t timeout);
