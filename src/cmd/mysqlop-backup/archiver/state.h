/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the archiver's three threads tell each other, and the status that follows from it.
 *
 * The streamer reports how far the archive reaches, and the pruner publishes the catalog that it has read.
 * The main thread turns both into the status for the daemon, and queues work for the pruner.
 *
 * One mutex inside the state guards all of it. Each function takes the mutex itself and releases it before
 * returning, and none holds it during a call to a store or to MySQL. Arguments are copied unless a comment
 * says otherwise, and results belong to the caller, so no pointer into the state ever leaves this module. */

#include "cmd/mysqlop-backup/format/catalog.h"

typedef struct ArchiverState ArchiverState;

/* Borrows the source ID. The state may be freed only after the other threads have ended. */
int archiver_state_new(const char *source_id, ArchiverState **ret);
void archiver_state_free(ArchiverState *state);
DEFINE_CLEANUP(ArchiverState *, archiver_state_free)

/* For any thread. */

/* Tells the streamer and the pruner to end, and wakes them. */
void archiver_state_stop(ArchiverState *state);
bool archiver_state_is_stopping(const ArchiverState *state);

/* Has the main thread send the status at once, and not only with the next heartbeat. */
void archiver_state_notify(ArchiverState *state);

/* Wakes the pruner to read the store again. Until the pruner begins, the catalog counts as stale. */
void archiver_state_request_refresh(ArchiverState *state);

/* For the main thread. */

/* An eventfd that is readable when the status should be sent. The caller reads it, and does not close it. */
int archiver_state_change_fd(const ArchiverState *state);

/* A line of BACKUP_PATH_STATUS. */
Json *archiver_state_status(ArchiverState *state);

/* This source's row of BACKUP_PATH_CATALOG, or NULL if the store has not been read yet. */
Json *archiver_state_describe_catalog(ArchiverState *state);

/* Queues a backup for deletion in the pruner's next round. Returns false if the queue is full. */
bool archiver_state_queue_deletion(ArchiverState *state, const char *name);

/* For the streamer. */

/* The store holds these GTIDs, which include every transaction that was committed up to the time `until`. The
 * archive is reported as stalled once no call has set caught_up for a while. */
void archiver_state_set_progress(ArchiverState *state, const GtidSet *archived, usec_t until, bool caught_up);

/* Records the streamer's latest error and logs it, unless it is a repetition. r >= 0 clears the error. */
void archiver_state_set_streamer_error(ArchiverState *state, int r, const Error *error);

/* Whether the pruner has found the archive's newest segment locked since the last call. */
bool archiver_state_take_segment_request(ArchiverState *state);

/* Returns early if the archiver is stopping. */
void archiver_state_sleep(ArchiverState *state, usec_t delay);

/* For the pruner. */

/* Call this before reading the store, so that a request that arrives meanwhile causes another round. */
void archiver_state_begin_refresh(ArchiverState *state);

/* Takes over what the catalog holds, and leaves it empty. */
void archiver_state_take_catalog(ArchiverState *state, Catalog *catalog);

/* The first name in the queue of deletions, or NULL. It stays first until archiver_state_finish_deletion(),
 * so a deletion that fails is tried again. */
char *archiver_state_next_deletion(ArchiverState *state);
void archiver_state_finish_deletion(ArchiverState *state);

/* Like archiver_state_set_streamer_error(). */
void archiver_state_set_pruner_error(ArchiverState *state, int r, const Error *error);

/* Returns when a refresh is requested, when the archiver is stopping, or after the timeout. */
void archiver_state_wait_for_request(ArchiverState *state, usec_t timeout);
