/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/net/tcp.h"

#include <arpa/inet.h>
#include <limits.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

#include "lib/base/error.h"

/* The kernel's own limit is several MiB for each socket, all charged to our cgroup. */
#define UNSENT_MAX ((uint64_t) 128 * 1024)

static void set_option(int fd, int level, int name, uint64_t value) {
    setsockopt(fd, level, name, &(int){(int) value}, sizeof(int));
}

void tcp_set_dead_peer_timeout(int fd, usec_t timeout) {
    timeout = MIN(timeout, USEC_PER_HOUR);

    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, true);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, MAX(timeout * 3 / 7 / USEC_PER_SEC, 1U));
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, MAX(timeout / 7 / USEC_PER_SEC, 1U));
    set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, timeout / USEC_PER_MSEC);
}

void tcp_set_keep_alive(int fd, usec_t timeout) {
    usec_t seconds = timeout / USEC_PER_SEC, interval = MAX(seconds / 5, 1U);

    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 2 * interval);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, interval);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, 3);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, true);
}

bool tcp_peer_is_dead(int fd, usec_t timeout) {
    struct tcp_info info = {};

    if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof(info)}) < 0)
        return false;

    /* Any acknowledgement resets the count of probes, also one that says that there is still no room. */
    return info.tcpi_last_ack_recv * USEC_PER_MSEC >= timeout &&
           (info.tcpi_retransmits >= 2 || info.tcpi_probes >= 2);
}

typedef union SocketAddress {
    struct sockaddr any;
    struct sockaddr_in in;
    struct sockaddr_in6 in6;
} SocketAddress;

static int tcp_socket(const char *address, uint16_t port, SocketAddress *ret_address) {
    SocketAddress v4 = {.in = {.sin_family = AF_INET, .sin_port = htons(port)}};
    SocketAddress v6 = {.in6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)}};

    if (inet_pton(AF_INET, address, &v4.in.sin_addr) > 0)
        *ret_address = v4;
    else if (inet_pton(AF_INET6, address, &v6.in6.sin6_addr) > 0)
        *ret_address = v6;
    else
        return -EINVAL;

    int fd = socket(ret_address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return errno_negative();
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, true);
    set_option(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, UNSENT_MAX);
    return fd;
}

static int listen_on(const char *address, uint16_t port) {
    SocketAddress local;

    _cleanup_close_ int fd = tcp_socket(address, port, &local);
    if (fd < 0)
        return fd;

    set_option(fd, SOL_SOCKET, SO_REUSEADDR, true);
    if (local.any.sa_family == AF_INET6)
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, false);

    /* The kernel lowers the backlog to its own limit. */
    if (bind(fd, &local.any, sizeof(local)) < 0 || listen(fd, INT_MAX) < 0)
        return errno_negative();
    return TAKE_FD(fd);
}

int tcp_listen(uint16_t port) {
    int fd = listen_on("::", port);

    return fd == -EAFNOSUPPORT ? listen_on("0.0.0.0", port) : fd;
}

int tcp_connect(const char *address, uint16_t port) {
    SocketAddress remote;

    _cleanup_close_ int fd = tcp_socket(address, port, &remote);
    if (fd < 0)
        return fd;

    if (connect(fd, &remote.any, sizeof(remote)) < 0 && errno != EINPROGRESS)
        return errno_negative();
    return TAKE_FD(fd);
}

int tcp_connect_result(int fd) {
    int cause = 0;

    if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof(cause)}) < 0)
        return errno_negative();
    return -cause;
}

void tcp_reset_on_close(int fd) {
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = true}, sizeof(struct linger));
}

static size_t queue_size(int fd, unsigned long request) {
    int size = 0;

    return ioctl(fd, request, &size) < 0 ? 0 : (size_t) size;
}

bool tcp_has_input(int fd) {
    return queue_size(fd, SIOCINQ) > 0;
}

size_t tcp_unacknowledged(int fd) {
    return queue_size(fd, SIOCOUTQ);
}
