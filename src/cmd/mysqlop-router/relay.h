/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Moves bytes between two TCP sockets, in both directions.
 *
 * A packet costs one recv() and one send(), through a buffer that all relays share. A relay has memory of its
 * own only while a socket has not taken all that was read for it. It then stops reading from the other
 * socket, so TCP slows the sender down. The end of one direction is passed on as a half-close. If a socket
 * fails, whatever had already arrived on it is still delivered. */

#include "lib/base/buffer.h"

typedef enum Side {
    SIDE_CLIENT,
    SIDE_SERVER,
    SIDE_COUNT,
} Side;

/* What all relays have in common. */
typedef struct RelayPool {
    int epoll_fd;
    size_t sockets;                 /* how many are attached */
    size_t unsent;                  /* the bytes in all ends' buffers */
    uint64_t delivered[SIDE_COUNT]; /* the bytes sent to each side */
    char scratch[64 * 1024];
} RelayPool;

typedef struct Relay Relay;

/* The data of each epoll event points to one of these. */
typedef struct RelayEnd {
    Relay *relay;
    int fd;           /* -1 if there is no socket */
    uint32_t watched; /* 0: not in the epoll set, which would always report a hang-up */
    int error;        /* negative once it takes no more, so that bytes for it are dropped */
    bool at_eof;      /* everything has been read from it */
    bool full;        /* it has to become writable before more is read for it */
    bool written;     /* set by each send, for the owner to clear */
    Buffer unsent;
} RelayEnd;

struct Relay {
    RelayPool *pool;
    RelayEnd ends[SIDE_COUNT];
    Side last_speaker;
    bool owes_half_close; /* the client has ended its direction, and the server has not been told */
};

void relay_init(Relay *relay, RelayPool *pool);

/* The relay takes the socket over. Until the first relay_handle(), the owner says what to watch for. */
void relay_attach(Relay *relay, Side side, int fd);
int relay_watch(Relay *relay, Side side, uint32_t events);

/* Closes one side with a reset, and drops what it has not been sent. It may have no socket. */
void relay_reset(Relay *relay, Side side);

/* Acts on the epoll events of one side. Returns 1 while the connection lasts. Otherwise both sockets have
 * been closed, and the result is 0 or the error that ended it. */
int relay_handle(Relay *relay, Side side, uint32_t events);

/* The owner calls this a moment after `owes_half_close` is set. mysqld closes by itself when a client quits,
 * and the side that closes first keeps its port for a minute. If that were the router, some 500 short
 * connections a second would use up its ports. */
void relay_pass_on_half_close(Relay *relay);

/* From now on, drops the bytes for this side. */
void relay_mute(Relay *relay, Side to);

/* Whether all that has arrived from the server has been acknowledged by the client's host. */
bool relay_has_delivered(const Relay *relay);
