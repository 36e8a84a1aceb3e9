/* SPDX-License-Identifier: Apache-2.0 */

/* The part of the library preloaded into mysqld that makes the kernel probe idle clients early.
 *
 * mysqld turns TCP keep-alive on and has no option for its timing, so a client whose node has died would keep
 * its session and its locks for over two hours. A pod's sysctls could change that, but kubelets before 1.29
 * and some admission policies refuse them. Connections inherit the timing from the listening socket, so this
 * stands in for listen().
 *
 * The first unanswered probes are for the agent to see (lib/net/silent-peers.h). The kernel itself gives up
 * only after four minutes, so that a session which is in nobody's way outlasts a short outage. */

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define IDLE_SECONDS 3
#define INTERVAL_SECONDS 2
#define PROBES 120

int listen(int fd, int n) {
    /* A Unix socket refuses these options, and needs none. */
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){IDLE_SECONDS}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){INTERVAL_SECONDS}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &(int){PROBES}, sizeof(int));

    return (int) syscall(SYS_listen, fd, n);
}
