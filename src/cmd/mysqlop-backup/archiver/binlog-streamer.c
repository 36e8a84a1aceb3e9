/* SPDX-License-Identifier: Apache-2.0 */
/* Follows whoever is the primary. A session lasts as long as one server is open, and starts from what the
 * store holds, so it inherits nothing from the last.
 *
 * A primary that was cloned has no binlogs from before that. If the archive has not got so far, a session
 * reads the rest from a replica. The primary still says what is acknowledged. */

#include <inttypes.h>

#include "cmd/mysqlop-backup/archiver/archiver.h"
#include "cmd/mysqlop-backup/archiver/spool.h"
#include "cmd/mysqlop-backup/discovery.h"
#include "cmd/mysqlop-backup/failure.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/binlog/stream.h"

#define HEARTBEAT_USEC (250 * USEC_PER_MSEC)
#define SAMPLE_USEC (450 * USEC_PER_MSEC)
#define SEGMENT_USEC (2 * USEC_PER_SEC)
#define SILENCE_USEC (3 * USEC_PER_SEC)
#define SILENCE_MAX_USEC (48 * USEC_PER_SEC)
#define CURRENT_USEC (10 * USEC_PER_SEC)
#define GRACE_USEC (200 * USEC_PER_MSEC)
#define SEARCH_PAUSE_USEC (250 * USEC_PER_MSEC)
#define FAULT_PAUSE_USEC (2 * USEC_PER_SEC)

/* After so many sessions in a row that have read from a replica, the archive gets a hole and goes on. */
#define REPLICA_SESSIONS_MAX 5

/* Small segments are merged once there are so many, or once they hold so much. */
#define MERGE_COUNT 150
#define MERGE_SIZE ((uint64_t) 16 * 1024 * 1024)

typedef struct Follower {
    Board *board;
    Store *store;
    Discovery discovery;
    usec_t silence;  /* after which the primary counts as lost */
    bool has_stream; /* the last session got as far as that */
    bool settled;    /* and then as far as the primary's own position */
    unsigned replica_sessions;
} Follower;

typedef struct Session {
    Follower *follower;
    const char *source_id;
    Sql *control, *stream;
    bool from_replica; /* the stream is, and only until the primary's binlogs take over */
    ServerPosition position;
    Spool spool;
    uint64_t epoch;

    uint64_t first, next; /* the numbers of the small segments since the spool's start */
    usec_t until;         /* up to which all is confirmed */
    usec_t stored_until;  /* as the last segment says */
    usec_t sampled_at, stored_at;
    uint64_t sampled_size;
} Session;

static void session_done(Session *session) {
    sql_free(session->control);
    sql_free(session->stream);
    server_position_done(&session->position);
    spool_done(&session->spool);
}

static int session_write(Session *session, const Mark *from, const Mark *to, const Segment *segment,
                         Error *error) {
    return spool_write(&session->spool, from, to, session->follower->store, session->source_id, segment,
                       session->epoch, error);
}

/* Keeps the number of objects down. The keeper removes the parts. */
static int merge(Session *session, Error *error) {
    Spool *spool = &session->spool;

    if (session->next - session->first > 1) {
        int r = session_write(session, &spool->start, &spool->stored,
                              &(Segment){session->first, session->next - 1, session->stored_until}, error);
        if (r < 0)
            return r;
        board_wake_keeper(session->follower->board);
    }
    session->first = session->next;
    return spool_drop_stored(spool, error);
}

static int store_confirmed(Session *session, Error *error) {
    Spool *spool = &session->spool;
    bool full = session->next - session->first >= MERGE_COUNT || spool->confirmed.offset >= MERGE_SIZE;

    int r = full && session->next > session->first ? merge(session, error) : 0;
    if (r >= 0)
        r = session_write(session, &spool->stored, &spool->confirmed,
                          &(Segment){session->next, session->next, session->until}, error);
    if (r < 0)
        return r;

    spool_mark_stored(spool);
    session->next++;
    session->stored_until = session->until;
    session->stored_at = clock_monotonic();
    return spool->stored.offset >= MERGE_SIZE ? merge(session, error) : 0;
}

static bool has_unstored(const Session *session) {
    return session->spool.confirmed.offset > session->spool.stored.offset;
}

static void report(Session *session) {
    Board *board = session->follower->board;
    usec_t until = has_unstored(session) ? session->stored_until : session->until;
    BOARD_LOCK(board);

    board->known = true;
    gtid_set_assign(&board->archived, &session->spool.stored.gtids);
    board->until = MAX(board->until, until);

    /* While a commit waits for its voters, the time stands still with nothing left to archive. */
    if (gtid_set_contains(&board->archived, &session->position.executed) ||
        until + CURRENT_USEC >= session->position.time) {
        if (!board->was_current)
            board_announce(board);
        board->current_at = clock_monotonic();
        board->was_current = session->follower->settled = true;
    }
}

static int sample_open(Session *session, Error *error) {
    int r = server_position_read(session->control, &session->position, error);

    if (r < 0)
        return error_wrap(error, r, "the primary does not answer");
    return session->position.writable ? 0
                                      : error_set(error, FAILURE_SOURCE, "the cluster has no open primary");
}

static int tick(Session *session, Error *error) {
    Spool *spool = &session->spool;
    usec_t earlier = session->position.time;

    session->sampled_at = clock_monotonic();
    session->sampled_size = spool->size;
    int r = sample_open(session, error);
    if (r >= 0)
        r = spool_confirm(spool, &session->position.executed, error);
    if (r < 0)
        return r;

    /* A commit is stamped before it is sent. All that were stamped by the last position have arrived since.
     */
    session->until = MAX(session->until, spool->confirmed_time);
    if (!session->from_replica && gtid_set_contains(&spool->confirmed.gtids, &session->position.executed))
        session->until = MAX(session->until, MIN(earlier, spool->waiting_time - 1));

    if (has_unstored(session) && (session->sampled_at - session->stored_at >= SEGMENT_USEC ||
                                  spool->confirmed.offset - spool->stored.offset >= MERGE_SIZE))
        r = store_confirmed(session, error);
    if (r < 0)
        return r;

    /* A session that has yet to store anything has not shown that the last one's trouble is over. */
    report(session);
    if (session->stored_at > 0 || gtid_set_contains(&spool->stored.gtids, &session->position.executed))
        board_set_fault(session->follower->board, &session->follower->board->follower_fault, 0, NULL);
    return 0;
}

/* After a forced promotion the store has what the cluster has given up. Those transactions were acknowledged,
 * and this may be their last copy, so they are not erased. No restore replays them. */
static int set_aside(Session *session, const Catalog *catalog, const Instance *primary, Error *error) {
    _cleanup_gtid_set_ GtidSet foreign = {}, shared = {};
    uint64_t epoch = 0;

    ARRAY_FOREACH (run, catalog->archive.runs, catalog->archive.run_count) {
        gtid_set_add(&foreign, &run->after);
        epoch = MAX(epoch, run->epoch);
    }
    ARRAY_FOREACH (backup, catalog->backups, catalog->backup_count) {
        gtid_set_add(&foreign, &backup->gtids);
        epoch = MAX(epoch, backup->epoch);
    }

    /* A replica, and so a backup, can be ahead with the primary's own. */
    gtid_set_assign(&shared, &foreign);
    gtid_set_keep(&shared, &session->position.executed, primary->uuid);
    gtid_set_remove(&foreign, &shared);
    if (gtid_set_equal(&foreign, &catalog->abandoned))
        return 0;
    if (session->epoch < epoch)
        return error_set(error, FAILURE_SOURCE,
                         "the members that answer name an earlier primary than the store does");

    _cleanup_free_ char *text = gtid_set_format(&foreign);
    log_warning("The primary lacks these transactions, which no restore will replay: '%s'.", text);
    return source_write_abandoned(session->follower->store, session->source_id, &foreign, error);
}

/* Whether the replica's binlogs lead from the archive to the primary's, and hold nothing foreign. */
static bool replica_bridges_gap(const Session *session, const Instance *replica, const Instance *primary,
                                const GtidSet *archived) {
    _cleanup_(sql_freep) Sql *sql = NULL;
    _cleanup_server_position_ ServerPosition position = {};

    if (instance_connect(session->follower->board->config, replica, SILENCE_USEC, &sql, NULL) < 0 ||
        server_position_read(sql, &position, NULL) < 0)
        return false;

    return gtid_set_contains(archived, &position.purged) &&
           gtid_set_contains(&position.executed, &session->position.purged) &&
           gtid_set_contains_with(&session->position.executed, primary->uuid, &position.executed);
}

/* The member whose binlogs are to be read. */
static const Instance *choose_source(Session *session, const Archive *archive, const Instance *primary) {
    Follower *follower = session->follower;
    const ArchiveRun *run = archive_last_run(archive);

    if (run && !gtid_set_contains(&run->after, &session->position.purged) &&
        follower->replica_sessions < REPLICA_SESSIONS_MAX)
        ARRAY_FOREACH (member, follower->discovery.members, follower->discovery.count)
            if (replica_bridges_gap(session, &member->instance, primary, &run->after)) {
                follower->replica_sessions++;
                session->from_replica = true;
                return &member->instance;
            }

    follower->replica_sessions = 0;
    return primary;
}

static int take_up_archive(Session *session, const Archive *archive, Error *error) {
    const ArchiveRun *run = archive_last_run(archive);
    const GtidSet *purged = &session->position.purged;
    bool continues = run && (session->from_replica || gtid_set_contains(&run->after, purged));

    session->first = session->next = archive->next + !continues;
    session->stored_until = session->until = run ? run->until : 0;
    if (run && !continues)
        log_error("No member that answers has the binlogs that the archive lacks. It needs a new backup.");

    int r = spool_init(&session->spool, continues ? &run->after : purged, error);
    if (r < 0 || (continues && !archive->damaged_end))
        return r;

    /* An empty segment, so that the store shows where this run begins. */
    return store_confirmed(session, error);
}

static int session_open(Session *session, Error *error) {
    Follower *follower = session->follower;
    const Config *config = follower->board->config;
    _cleanup_free_ char *binlogs = xasprintf("%s/" LAYOUT_BINLOGS, config->source_id);
    _cleanup_catalog_ Catalog catalog = {};

    int r = discovery_refresh(&follower->discovery, config, GRACE_USEC, error);
    if (r < 0)
        return r;
    if (follower->discovery.record.state != RECORD_SERVING)
        return error_set(error, FAILURE_SOURCE, "the cluster has no open primary");

    Instance primary = discovery_primary(&follower->discovery);
    session->epoch = follower->discovery.record.epoch;
    r = instance_connect(config, &primary, SILENCE_USEC, &session->control, error);
    if (r >= 0)
        r = sample_open(session, error);
    if (r >= 0)
        r = source_register(follower->store, config->source_id, config->cluster, error);
    if (r >= 0)
        r = store_cancel_uploads(follower->store, binlogs, error);
    if (r >= 0)
        r = catalog_load(follower->store, config->source_id, &catalog, error);
    if (r >= 0) /* again, so that it is newer than all that the store has */
        r = sample_open(session, error);
    if (r >= 0)
        r = set_aside(session, &catalog, &primary, error);
    if (r < 0)
        return r;

    const Instance *source = choose_source(session, &catalog.archive, &primary);
    r = take_up_archive(session, &catalog.archive, error);
    if (r >= 0)
        r = instance_connect(config, source, follower->silence, &session->stream, error);
    if (r < 0)
        return r;

    board_wake_keeper(follower->board);
    if (binlog_stream_start(session->stream, &session->spool.stored.gtids, HEARTBEAT_USEC, error) < 0)
        return error_wrap(error, FAILURE_SOURCE, "cannot read the primary's binlog");

    log_info("Following member %d%s.", source->member,
             session->from_replica ? ", for binlogs that the primary does not have" : "");
    follower->has_stream = true;
    return 0;
}

static int session_follow(Session *session, Error *error) {
    while (!session->follower->board->stopping) {
        const uint8_t *event;
        size_t size;

        if (binlog_stream_next(session->stream, &event, &size, error) < 0)
            return error_wrap(error, FAILURE_SOURCE, "cannot read the primary's binlog");

        int r = spool_add(&session->spool, event, size, error);
        if (r >= 0 && (clock_monotonic() - session->sampled_at >= SAMPLE_USEC ||
                       session->spool.size >= session->sampled_size + MERGE_SIZE))
            r = tick(session, error);
        if (r < 0)
            return r;
        if (session->from_replica &&
            gtid_set_contains(&session->spool.confirmed.gtids, &session->position.purged))
            return 0;
    }
    return tick(session, error);
}

/* Leaves in the store what only we knew: the rest of what is confirmed, and how long the primary was idle. */
static int session_close(Session *session, Error *error) {
    int r =
        has_unstored(session) || session->until > session->stored_until ? store_confirmed(session, error) : 0;

    return r < 0 ? r : merge(session, error);
}

static int follow_once(Follower *follower, Error *error) {
    _cleanup_(session_done) Session session = {follower, follower->board->config->source_id, .spool.fd = -1};

    follower->has_stream = follower->settled = false;
    int r = session_open(&session, error);
    if (r < 0)
        return r;

    r = session_follow(&session, error);
    if (r < 0 && r != FAILURE_SOURCE && r != -EOPNOTSUPP)
        return r;

    _cleanup_error_ Error closing = {};
    int closed = session_close(&session, &closing);
    return closed < 0 ? error_set(error, closed, "%s", error_message(&closing, closed)) : r;
}

void *follower_run(void *userdata) {
    Board *board = userdata;
    Follower follower = {board, .silence = SILENCE_USEC};
    _cleanup_error_ Error error = {};

    int r = store_open(board->config, &follower.store, &error);
    board_set_fault(board, &board->follower_fault, r, &error);

    while (follower.store && !board->stopping) {
        error_done(&error);
        r = follow_once(&follower, &error);
        board_set_fault(board, &board->follower_fault, r, &error);

        /* A primary says nothing while it searches its binlogs for where to begin, which can take long. */
        bool fruitless = follower.has_stream && !follower.settled;
        if (follower.has_stream)
            follower.silence = fruitless ? MIN(follower.silence * 2, SILENCE_MAX_USEC) : SILENCE_USEC;
        board_pause(board, r == FAILURE_SOURCE && !fruitless ? SEARCH_PAUSE_USEC : FAULT_PAUSE_USEC, false);
    }

    store_free(follower.store);
    discovery_done(&follower.discovery);
    return NULL;
}
