/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/net/tcp.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

static void set_option(int fd, int level, int name, usec_t value) {
    setsockopt(fd, level, name, &(int){(int) value}, sizeof(int));
}

void tcp_set_dead_peer_timeout(int fd, usec_t timeout) {
    timeout = MIN(timeout, USEC_PER_HOUR);

    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, true);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, MAX(timeout * 3 / 7 / USEC_PER_SEC, 1U));
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, MAX(timeout / 7 / USEC_PER_SEC, 1U));
    set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, timeout / USEC_PER_MSEC);
}
