/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The archiver has three threads, so that none of them waits for another's I/O. The follower stores the
 * primary's transactions, the keeper reads the catalog and prunes, and the main one answers requests. They
 * meet on the board. */

#include <pthread.h>
#include <stdatomic.h>

#include "cmd/mysqlop-backup/format/catalog.h"
#include "cmd/mysqlop-backup/store/open.h"

typedef struct Fault {
    int code; /* 0 for none */
    char *message;
} Fault;

typedef struct Board {
    const Config *config;
    atomic_bool stopping;
    int changed; /* an eventfd, which tells the main thread to send the status */

    pthread_mutex_t lock; /* for all that follows */
    pthread_cond_t woken;

    /* From the follower. */
    bool known; /* what is archived */
    GtidSet archived;
    usec_t until;
    usec_t current_at; /* when the archive was last up to date, by the monotonic clock; at first, the start */
    bool was_current;
    Fault follower_fault;

    /* From the keeper. */
    Catalog catalog; /* has no source ID until it has been read */
    Fault keeper_fault;

    /* For the keeper. */
    bool stale;
    char **doomed; /* backups to delete */
} Board;

static inline Board *board_lock(Board *board) {
    pthread_mutex_lock(&board->lock);
    return board;
}

static inline void board_unlock(Board *board) {
    pthread_mutex_unlock(&board->lock);
}
DEFINE_CLEANUP(Board *, board_unlock)

/* Until the end of the block. */
#define BOARD_LOCK(board) _cleanup_(board_unlockp) __attribute__((unused)) Board *_locked = board_lock(board)

int board_init(Board *board, const Config *config);
void board_done(Board *board);

/* These take the lock themselves. */
void board_announce(Board *board);
void board_wake_keeper(Board *board);
void board_stop(Board *board);
void board_set_fault(Board *board, Fault *fault, int r, const Error *error); /* logs one that is new */
void board_pause(Board *board, usec_t delay,
                 bool for_keeper); /* ends early on stopping, or on work for the keeper */
Json *board_status(Board *board);

void *follower_run(void *board);
void *keeper_run(void *board);
