/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-router/forwarder.h"

#include <sys/queue.h>
#include <sys/socket.h>

#include "cmd/mysqlop-router/balancer.h"
#include "cmd/mysqlop-router/relay.h"
#include "cmd/mysqlop-router/statistics.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/net/tcp.h"
#include "protocol/router.h"

#define EVENTS_PER_ROUND 256
#define ACCEPTS_PER_ROUND 64

#define SWEEP_USEC USEC_PER_SEC
#define SWEEP_SOON_USEC RETRY_USEC

#define ATTEMPT_USEC (2 * USEC_PER_SEC)

/* A host counts as dead after this long without an acknowledgement. Keep-alive finds that out on an idle
 * connection, and the sweep on one with bytes under way. */
#define DEAD_MEMBER_USEC (5 * USEC_PER_SEC)
#define DEAD_CLIENT_USEC (30 * USEC_PER_SEC)

/* How long a former primary must have been silent before the rest of its answer is no longer expected. */
#define HANDOVER_QUIET_USEC (100 * USEC_PER_MSEC)

/* The stages of stopping, from its start. kube-proxy sends new connections for a while yet. From then on,
 * quiet connections are closed. Later, a busy one is closed in place of forwarding its next request, which
 * has then certainly not been executed. */
#define STOP_LISTENING_USEC (5 * USEC_PER_SEC)
#define STOP_REQUESTS_USEC (10 * USEC_PER_SEC)
#define STOP_DEADLINE_USEC ((ROUTER_GRACE_SECONDS - 5) * USEC_PER_SEC)
#define STOP_QUIET_USEC USEC_PER_SEC

static const uint16_t port_numbers[PORT_COUNT] = {ROUTER_WRITE_PORT, ROUTER_READ_PORT};

typedef enum ConnectionState {
    CONNECTION_CLOSED,
    CONNECTION_HELD,
    CONNECTION_CONNECTING,
    CONNECTION_CONNECTED,
    CONNECTION_FORWARDING,
} ConnectionState;

typedef struct Connection {
    Relay relay; /* first, so that an event's relay is its connection */
    ConnectionState state;
    Port port;
    Instance target; /* in the states after HELD */
    bool to_primary;
    bool handed_over; /* it lasts only until a former primary's answer has been delivered */
    usec_t accepted_at;
    usec_t active_at; /* the start of the attempt, and later the last event */

    TAILQ_ENTRY(Connection) all;
    TAILQ_ENTRY(Connection) queue; /* while it is held */
} Connection;

typedef TAILQ_HEAD(ConnectionList, Connection) ConnectionList;

struct Forwarder {
    Routes routes;
    Balancer balancer;
    Statistics statistics;
    size_t sockets_max;

    int listeners[PORT_COUNT]; /* an event's data points to the element; it is NULL for wake_fd */
    bool accepting;

    ConnectionList connections;
    ConnectionList held[PORT_COUNT];
    ConnectionList closed; /* kept until the end of the round, whose events may still refer to them */

    usec_t now;
    usec_t sweep_at;
    usec_t stopping_since;
    RelayPool pool;
};

/* The body may close the current connection. */
#define CONNECTION_FOREACH(c, forwarder)                                    \
    for (Connection *c = TAILQ_FIRST(&(forwarder)->connections), *c##_next; \
         c && (c##_next = TAILQ_NEXT(c, all), true); c = c##_next)

static void forwarder_sweep_soon(Forwarder *f) {
    f->sweep_at = MIN(f->sweep_at, f->now + SWEEP_SOON_USEC);
}

static bool forwarder_stopping_for(const Forwarder *f, usec_t span) {
    return f->stopping_since > 0 && time_since(f->now, f->stopping_since) >= span;
}

/* One connection. */

static bool connection_is_attempt(const Connection *c) {
    return c->state == CONNECTION_CONNECTING || c->state == CONNECTION_CONNECTED;
}

/* Adds the connection to the counts for its state, or with -1 takes it out. */
static void connection_count(Forwarder *f, const Connection *c, int change) {
    MemberLoad *load = &f->balancer.loads[c->target.member];

    if (connection_is_attempt(c))
        load->attempts += (unsigned) change;

    if (c->state == CONNECTION_FORWARDING) {
        load->connections += (unsigned) change;
        f->statistics.forwarding[c->port] += (unsigned) change;
    } else if (c->state != CONNECTION_CLOSED) {
        f->statistics.waiting[c->port] += (unsigned) change;
    }
}

static void connection_set_state(Forwarder *f, Connection *c, ConnectionState state) {
    if (c->state == CONNECTION_HELD)
        TAILQ_REMOVE(&f->held[c->port], c, queue);

    /* A connection that comes back from an attempt has had its turn, and keeps it. */
    if (state == CONNECTION_HELD && connection_is_attempt(c))
        TAILQ_INSERT_HEAD(&f->held[c->port], c, queue);
    else if (state == CONNECTION_HELD)
        TAILQ_INSERT_TAIL(&f->held[c->port], c, queue);

    connection_count(f, c, -1);
    c->state = state;
    connection_count(f, c, 1);
}

/* Resets those of its sockets that are still open. */
static void connection_close(Forwarder *f, Connection *c) {
    relay_reset(&c->relay, SIDE_CLIENT);
    relay_reset(&c->relay, SIDE_SERVER);
    connection_set_state(f, c, CONNECTION_CLOSED);
    TAILQ_REMOVE(&f->connections, c, all);
    TAILQ_INSERT_TAIL(&f->closed, c, all);
}

static void connection_drop(Forwarder *f, Connection *c, Drop reason) {
    statistics_count_drop(&f->statistics, reason);
    connection_close(f, c);
}

/* Only a hang-up is of interest until a member has accepted the connection. */
static void connection_hold(Forwarder *f, Connection *c) {
    relay_reset(&c->relay, SIDE_SERVER);
    connection_set_state(f, c, CONNECTION_HELD);
    if (relay_watch(&c->relay, SIDE_CLIENT, EPOLLRDHUP) < 0)
        connection_drop(f, c, DROP_LIMIT);
}

static void connection_retry(Forwarder *f, Connection *c) {
    f->balancer.loads[c->target.member].failed_at = f->now;
    f->statistics.retries++;
    connection_hold(f, c);
}

static void connection_attempt(Forwarder *f, Connection *c, int member) {
    c->target = f->routes.targets[member];
    c->to_primary = f->routes.writer & MEMBER_BIT(member);
    c->active_at = f->now;
    connection_set_state(f, c, CONNECTION_CONNECTING);

    int fd = tcp_connect(c->target.address, MYSQL_CLIENT_PORT);
    if (fd >= 0) {
        tcp_set_keep_alive(fd, DEAD_MEMBER_USEC);
        relay_attach(&c->relay, SIDE_SERVER, fd);
    }
    if (fd < 0 || relay_watch(&c->relay, SIDE_SERVER, EPOLLIN | EPOLLOUT) < 0)
        connection_retry(f, c);
}

static void connection_forward(Forwarder *f, Connection *c, Side side, uint32_t events) {
    bool is_request = side == SIDE_CLIENT && (events & EPOLLIN) && c->relay.last_speaker == SIDE_SERVER;

    if (is_request && forwarder_stopping_for(f, STOP_REQUESTS_USEC) && relay_has_delivered(&c->relay)) {
        connection_drop(f, c, DROP_STOPPING);
        return;
    }

    if (side == SIDE_SERVER || !c->handed_over)
        c->active_at = f->now;

    int r = relay_handle(&c->relay, side, events);
    if (side == SIDE_SERVER && (r == -ETIMEDOUT || r == -EHOSTUNREACH))
        connection_drop(f, c, DROP_DEAD);
    else if (r <= 0)
        connection_close(f, c);
    else if (c->relay.owes_half_close)
        forwarder_sweep_soon(f);
}

/* An event before the first byte. A socket that is readable and has no input has been closed or has failed.
 */
static void connection_establish(Forwarder *f, Connection *c, Side side, uint32_t events) {
    if (events == EPOLLOUT) {
        connection_set_state(f, c, CONNECTION_CONNECTED);
        if (relay_watch(&c->relay, SIDE_SERVER, EPOLLIN) < 0 ||
            relay_watch(&c->relay, SIDE_CLIENT, EPOLLIN) < 0)
            connection_retry(f, c);
    } else if ((events & EPOLLIN) && (side == SIDE_SERVER || c->state == CONNECTION_CONNECTED) &&
               tcp_has_input(c->relay.ends[side].fd)) {
        f->balancer.loads[c->target.member].failed_at = 0;
        statistics_count_wait(&f->statistics, c->port, time_since(f->now, c->accepted_at));
        connection_set_state(f, c, CONNECTION_FORWARDING);
        connection_forward(f, c, side, events);
    } else if (side == SIDE_SERVER) {
        connection_retry(f, c);
    } else if (events != EPOLLIN || !tcp_has_input(c->relay.ends[side].fd)) {
        connection_close(f, c);
    }
}

static void connection_follow_routes(Forwarder *f, Connection *c) {
    if (connection_is_attempt(c) && !routes_lead_to(&f->routes, c->port, &c->target))
        connection_hold(f, c);

    /* A reader's replica may have been promoted since the connection was made. */
    if (routes_lead_to(&f->routes, PORT_WRITE, &c->target))
        c->to_primary = true;
    if (c->state != CONNECTION_FORWARDING || !c->to_primary)
        return;

    Tenure tenure = routes_tenure(&f->routes, &c->target);
    if (tenure == TENURE_DEPOSED) {
        connection_drop(f, c, DROP_DEPOSED);
    } else if (tenure == TENURE_HANDED_OVER) {
        c->handed_over = true;
        relay_mute(&c->relay, SIDE_SERVER);
        forwarder_sweep_soon(f);
    }
}

/* A member that has accepted the connection may only be slow, so it is given up only for a better one. */
static void connection_sweep_waiting(Forwarder *f, Connection *c) {
    if (time_since(f->now, c->accepted_at) >= HOLD_USEC) {
        connection_drop(f, c, DROP_TIMEOUT);
        return;
    }
    if (c->state == CONNECTION_HELD || time_since(f->now, c->active_at) < ATTEMPT_USEC)
        return;

    f->balancer.loads[c->target.member].failed_at = c->active_at = f->now;
    if (c->state == CONNECTION_CONNECTING ||
        !(balancer_preferred(&f->balancer, &f->routes, c->port, f->now) & MEMBER_BIT(c->target.member)))
        connection_retry(f, c);
}

/* Whether the connection is between two statements, as far as that can be told without parsing. */
static bool connection_is_quiet(const Forwarder *f, const Connection *c) {
    return (c->relay.last_speaker == SIDE_SERVER || c->relay.ends[SIDE_SERVER].at_eof) &&
           time_since(f->now, c->active_at) >= STOP_QUIET_USEC && relay_has_delivered(&c->relay);
}

static bool has_died_with_bytes_under_way(RelayEnd *end, usec_t timeout) {
    end->written = end->written && tcp_unacknowledged(end->fd) > 0;
    return end->written && tcp_peer_is_dead(end->fd, timeout);
}

static void connection_sweep_forwarding(Forwarder *f, Connection *c) {
    relay_pass_on_half_close(&c->relay);
    if (c->handed_over) {
        if (time_since(f->now, c->active_at) >= HANDOVER_QUIET_USEC && relay_has_delivered(&c->relay))
            connection_drop(f, c, DROP_DEPOSED);
        else
            forwarder_sweep_soon(f);
    } else if (forwarder_stopping_for(f, STOP_LISTENING_USEC) && connection_is_quiet(f, c)) {
        connection_drop(f, c, DROP_STOPPING);
    } else if (has_died_with_bytes_under_way(&c->relay.ends[SIDE_SERVER], DEAD_MEMBER_USEC)) {
        connection_drop(f, c, DROP_DEAD);
    } else if (has_died_with_bytes_under_way(&c->relay.ends[SIDE_CLIENT], DEAD_CLIENT_USEC)) {
        connection_close(f, c);
    }
}

/* All connections. */

/* A listener stays readable while accept() fails for want of descriptors or memory. It is then not watched
 * until the next sweep. */
static void forwarder_set_accepting(Forwarder *f, bool accepting) {
    if (accepting == f->accepting || !forwarder_is_listening(f))
        return;

    f->accepting = accepting;
    ARRAY_FOREACH (listener, f->listeners, PORT_COUNT)
        epoll_ctl(f->pool.epoll_fd, EPOLL_CTL_MOD, *listener,
                  &(struct epoll_event){accepting ? EPOLLIN : 0, {.ptr = listener}});
}

/* Held connections leave a quarter of the sockets free, or else none of them could be released. */
static bool forwarder_has_room(const Forwarder *f) {
    size_t waiting = f->statistics.waiting[PORT_WRITE] + f->statistics.waiting[PORT_READ];

    return f->pool.sockets + 2 <= f->sockets_max && waiting < f->sockets_max / 4 * 3;
}

static void forwarder_release(Forwarder *f) {
    for (Port port = 0; port < PORT_COUNT; port++) {
        while (!TAILQ_EMPTY(&f->held[port]) && f->pool.sockets < f->sockets_max) {
            int member = balancer_choose(&f->balancer, &f->routes, port, f->now);
            if (member == MEMBER_NONE)
                break;
            connection_attempt(f, TAILQ_FIRST(&f->held[port]), member);
        }

        if (f->statistics.waiting[port] > 0)
            forwarder_sweep_soon(f);
    }
}

static void forwarder_accept(Forwarder *f, Port port) {
    for (unsigned i = 0; i < ACCEPTS_PER_ROUND; i++) {
        int fd = accept4(f->listeners[port], NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0) {
            if (errno != EAGAIN && errno != ECONNABORTED) {
                forwarder_set_accepting(f, false);
                forwarder_sweep_soon(f);
            }
            return;
        }

        f->statistics.accepted[port]++;
        if (!forwarder_has_room(f)) {
            statistics_count_drop(&f->statistics, DROP_LIMIT);
            tcp_reset_on_close(fd);
            close(fd);
            continue;
        }

        Connection *c = new0(Connection, 1);
        c->port = port;
        c->accepted_at = f->now;
        relay_init(&c->relay, &f->pool);
        relay_attach(&c->relay, SIDE_CLIENT, fd);
        TAILQ_INSERT_TAIL(&f->connections, c, all);
        connection_hold(f, c);
    }
}

static void forwarder_close_listeners(Forwarder *f) {
    ARRAY_FOREACH (listener, f->listeners, PORT_COUNT) {
        closep(listener);
        *listener = -1;
    }
}

static void forwarder_sweep(Forwarder *f) {
    f->sweep_at = f->now + (f->stopping_since > 0 ? SWEEP_SOON_USEC : SWEEP_USEC);
    forwarder_set_accepting(f, true);

    if (forwarder_stopping_for(f, STOP_LISTENING_USEC) && forwarder_is_listening(f)) {
        for (Port port = 0; port < PORT_COUNT; port++)
            forwarder_accept(f, port);
        forwarder_close_listeners(f);
    }

    CONNECTION_FOREACH (c, f) {
        if (forwarder_stopping_for(f, STOP_DEADLINE_USEC))
            connection_drop(f, c, DROP_STOPPING);
        else if (c->state == CONNECTION_FORWARDING)
            connection_sweep_forwarding(f, c);
        else
            connection_sweep_waiting(f, c);
    }
    statistics_log(&f->statistics, f->now);
}

static void forwarder_free_closed(Forwarder *f) {
    for (Connection *c = TAILQ_FIRST(&f->closed), *next; c; c = next) {
        next = TAILQ_NEXT(c, all);
        free(c);
    }
    TAILQ_INIT(&f->closed);
}

/* No attempt begins here, so an event is never about an earlier socket of the same end. */
static void forwarder_handle(Forwarder *f, const struct epoll_event *event) {
    for (Port port = 0; port < PORT_COUNT; port++)
        if (event->data.ptr == &f->listeners[port]) {
            forwarder_accept(f, port);
            return;
        }

    const RelayEnd *end = event->data.ptr;
    Connection *c = (Connection *) end->relay;
    Side side = (Side) (end - c->relay.ends);

    if (c->state == CONNECTION_FORWARDING)
        connection_forward(f, c, side, event->events);
    else if (c->state != CONNECTION_CLOSED)
        connection_establish(f, c, side, event->events);
}

int forwarder_run(Forwarder *f, bool wait) {
    struct epoll_event events[EVENTS_PER_ROUND];

    do {
        int timeout = wait ? (int) (time_since(f->sweep_at, f->now) / USEC_PER_MSEC) + 1 : 0;
        int count = epoll_wait(f->pool.epoll_fd, events, EVENTS_PER_ROUND, timeout);
        if (count < 0 && errno != EINTR)
            return errno_negative();

        f->now = clock_monotonic();
        for (int i = 0; i < count; i++) {
            if (events[i].data.ptr)
                forwarder_handle(f, &events[i]);
            else
                wait = false;
        }

        if (f->now >= f->sweep_at)
            forwarder_sweep(f);
        forwarder_release(f);
        forwarder_free_closed(f);
    } while (wait && !forwarder_has_stopped(f));
    return 0;
}

void forwarder_set_routes(Forwarder *f, const Routes *routes) {
    /* What a member did before it became a target says nothing about it now. */
    MEMBER_FOREACH (m, (routes->writer & ~f->routes.writer) | (routes->readers & ~f->routes.readers))
        f->balancer.loads[m].failed_at = 0;

    f->now = clock_monotonic();
    f->routes = *routes;
    CONNECTION_FOREACH (c, f)
        connection_follow_routes(f, c);
    forwarder_release(f);
}

void forwarder_stop(Forwarder *f) {
    f->stopping_since = f->now = clock_monotonic();
    forwarder_sweep_soon(f);
}

bool forwarder_is_listening(const Forwarder *f) {
    return f->listeners[PORT_WRITE] >= 0;
}

bool forwarder_has_stopped(const Forwarder *f) {
    return !forwarder_is_listening(f) && TAILQ_EMPTY(&f->connections);
}

void forwarder_write_metrics(const Forwarder *f, Buffer *out) {
    statistics_write(&f->statistics, &f->pool, out);
}

static int forwarder_watch(Forwarder *f, int fd, void *data) {
    if (epoll_ctl(f->pool.epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.ptr = data}}) < 0)
        return errno_negative();
    return 0;
}

static int forwarder_listen(Forwarder *f, Port port) {
    int fd = tcp_listen(port_numbers[port]);
    if (fd < 0)
        return fd;

    f->listeners[port] = fd;
    tcp_set_keep_alive(fd, DEAD_CLIENT_USEC);
    return forwarder_watch(f, fd, &f->listeners[port]);
}

DEFINE_CLEANUP(Forwarder *, forwarder_free)

int forwarder_new(int wake_fd, size_t sockets_max, Forwarder **ret, Error *error) {
    _cleanup_(forwarder_freep) Forwarder *f = new0(Forwarder, 1);

    f->sockets_max = sockets_max;
    f->accepting = true;
    statistics_init(&f->statistics);
    TAILQ_INIT(&f->connections);
    TAILQ_INIT(&f->closed);
    for (Port port = 0; port < PORT_COUNT; port++) {
        TAILQ_INIT(&f->held[port]);
        f->listeners[port] = -1;
    }

    f->pool.epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    int r = f->pool.epoll_fd < 0 ? errno_negative() : forwarder_watch(f, wake_fd, NULL);
    if (r < 0)
        return error_wrap(error, r, "cannot set up epoll");

    for (Port port = 0; port < PORT_COUNT; port++) {
        r = forwarder_listen(f, port);
        if (r < 0)
            return error_wrap(error, r, "cannot listen on port %u", port_numbers[port]);
    }

    *ret = TAKE_PTR(f);
    return 0;
}

void forwarder_free(Forwarder *f) {
    if (!f)
        return;

    forwarder_close_listeners(f);
    CONNECTION_FOREACH (c, f)
        connection_close(f, c);
    forwarder_free_closed(f);
    closep(&f->pool.epoll_fd);
    statistics_done(&f->statistics);
    free(f);
}
