/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-router/relay.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include "lib/base/error.h"
#include "lib/net/tcp.h"

/* Beyond this, relays only peek at their input, and take as much as they could send. That needs no memory,
 * but one more system call. */
#define UNSENT_MAX ((size_t) 2 * 1024 * 1024)

static Side opposite(Side side) {
    return side == SIDE_CLIENT ? SIDE_SERVER : SIDE_CLIENT;
}

void relay_init(Relay *relay, RelayPool *pool) {
    *relay = (Relay){.pool = pool, .ends = {{relay, -1}, {relay, -1}}};
}

void relay_attach(Relay *relay, Side side, int fd) {
    relay->ends[side].fd = fd;
    relay->pool->sockets++;
}

int relay_watch(Relay *relay, Side side, uint32_t events) {
    RelayEnd *end = &relay->ends[side];
    int operation = EPOLL_CTL_MOD;

    if (events == end->watched)
        return 0;
    if (end->watched == 0)
        operation = EPOLL_CTL_ADD;
    if (events == 0)
        operation = EPOLL_CTL_DEL;

    if (epoll_ctl(relay->pool->epoll_fd, operation, end->fd, &(struct epoll_event){events, {.ptr = end}}) < 0)
        return errno_negative();
    end->watched = events;
    return 0;
}

static void relay_drop_unsent(Relay *relay, Side side) {
    relay->pool->unsent -= relay->ends[side].unsent.size;
    buffer_done(&relay->ends[side].unsent);
}

static void relay_close(Relay *relay, Side side) {
    relay_drop_unsent(relay, side);
    close(relay->ends[side].fd);
    relay->pool->sockets--;
    relay->ends[side] = (RelayEnd){relay, -1};
}

void relay_reset(Relay *relay, Side side) {
    if (relay->ends[side].fd < 0)
        return;
    tcp_reset_on_close(relay->ends[side].fd);
    relay_close(relay, side);
}

/* Returns how many of the bytes are done with, because they were sent or can never be. */
static size_t relay_send(Relay *relay, Side to, const char *data, size_t size) {
    RelayEnd *end = &relay->ends[to];
    ssize_t sent = end->error < 0 ? 0 : send(end->fd, data, size, MSG_NOSIGNAL);

    if (sent < 0 && errno != EAGAIN)
        end->error = errno_negative();
    if (end->error < 0)
        return size;

    sent = MAX(sent, 0);
    relay->pool->delivered[to] += (size_t) sent;
    end->written = true;
    return (size_t) sent;
}

static void relay_flush(Relay *relay, Side to) {
    RelayEnd *end = &relay->ends[to];

    if (end->unsent.size > 0) {
        size_t done = relay_send(relay, to, end->unsent.data, end->unsent.size);

        buffer_consume(&end->unsent, done);
        relay->pool->unsent -= done;
    }

    end->full = end->unsent.size > 0;
    if (!end->full)
        relay_drop_unsent(relay, to);
}

static void relay_pump(Relay *relay, Side from) {
    RelayPool *pool = relay->pool;
    RelayEnd *source = &relay->ends[from], *sink = &relay->ends[opposite(from)];
    bool peek = pool->unsent >= UNSENT_MAX;

    ssize_t size = recv(source->fd, pool->scratch, sizeof(pool->scratch), peek ? MSG_PEEK : 0);
    if (size < 0 && errno == EAGAIN)
        return;
    if (size <= 0) {
        source->at_eof = true;
        if (size < 0)
            source->error = errno_negative();
        if (source->error == 0 && from == SIDE_SERVER)
            shutdown(sink->fd, SHUT_WR);
        relay->owes_half_close = from == SIDE_CLIENT;
        return;
    }

    size_t done = relay_send(relay, opposite(from), pool->scratch, (size_t) size);
    relay->last_speaker = from;
    sink->full = done < (size_t) size;

    if (peek && done > 0) {
        (void) recv(source->fd, pool->scratch, done, MSG_TRUNC);
    } else if (!peek && sink->full) {
        buffer_append(&sink->unsent, pool->scratch + done, (size_t) size - done);
        pool->unsent += (size_t) size - done;
    }
}

static bool relay_reads(const Relay *relay, Side side) {
    return !relay->ends[side].at_eof && !relay->ends[opposite(side)].full;
}

/* The other side learns of the failure by a reset, unless that would discard bytes on their way to it. */
static void relay_pass_on_failure(Relay *relay, Side failed) {
    Side other = opposite(failed);

    relay_reset(relay, failed);
    if (tcp_unacknowledged(relay->ends[other].fd) == 0)
        relay_reset(relay, other);
    else
        relay_close(relay, other);
}

int relay_handle(Relay *relay, Side side, uint32_t events) {
    if (relay->ends[side].full && (events & (EPOLLOUT | EPOLLERR | EPOLLHUP)))
        relay_flush(relay, side);
    if (relay_reads(relay, side) && (events & (EPOLLIN | EPOLLERR | EPOLLHUP)))
        relay_pump(relay, side);

    for (Side s = 0; s < SIDE_COUNT; s++) {
        const RelayEnd *end = &relay->ends[s];
        uint32_t wanted = (relay_reads(relay, s) ? EPOLLIN : 0) | (end->full ? EPOLLOUT : 0);

        int r = end->at_eof && end->error < 0 ? end->error : relay_watch(relay, s, wanted);
        if (r < 0) {
            relay_pass_on_failure(relay, s);
            return r;
        }
    }

    if (!relay->ends[SIDE_CLIENT].at_eof || !relay->ends[SIDE_SERVER].at_eof)
        return 1;
    relay_close(relay, SIDE_CLIENT);
    relay_close(relay, SIDE_SERVER);
    return 0;
}

void relay_pass_on_half_close(Relay *relay) {
    if (relay->owes_half_close)
        shutdown(relay->ends[SIDE_SERVER].fd, SHUT_WR);
    relay->owes_half_close = false;
}

void relay_mute(Relay *relay, Side to) {
    relay->ends[to].error = -EPIPE;
}

bool relay_has_delivered(const Relay *relay) {
    return !relay->ends[SIDE_CLIENT].full && !tcp_has_input(relay->ends[SIDE_SERVER].fd) &&
           tcp_unacknowledged(relay->ends[SIDE_CLIENT].fd) == 0;
}
