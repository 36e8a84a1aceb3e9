/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/archiver/binlog-streamer.h"

#include "cmd/mysqlop-backup/archiver/rekey.h"
#include "cmd/mysqlop-backup/archiver/spool.h"
#include "cmd/mysqlop-backup/discovery.h"
#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/server-position.h"
#include "cmd/mysqlop-backup/store/open.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/binlog/stream.h"

/* An idle server sends heartbeats this often, which lets the thread poll although reading the stream
 * blocks. */
#define HEARTBEAT_USEC (250 * USEC_PER_MSEC)
#define POLL_USEC (450 * USEC_PER_MSEC)
#define SEGMENT_USEC (2 * USEC_PER_SEC)

/* A server that sends nothing for this long counts as lost. The binlog stream's timeout can grow. */
#define TIMEOUT_USEC (3 * USEC_PER_SEC)
#define STREAM_TIMEOUT_MAX_USEC (48 * USEC_PER_SEC)

/* An archive that lags by no more than this counts as caught up. */
#define LAG_MAX_USEC (10 * USEC_PER_SEC)

/* How often a standby's agents are asked for the record, and for news of the upstream. */
#define STANDBY_REFRESH_USEC (2 * USEC_PER_SEC)

/* A transaction gets its commit time a little before it shows in the upstream's gtid_executed. */
#define UPSTREAM_COMMIT_USEC USEC_PER_SEC

#define DISCOVERY_GRACE_USEC (200 * USEC_PER_MSEC)
#define RECONNECT_DELAY_USEC (250 * USEC_PER_MSEC)
#define RETRY_DELAY_USEC (2 * USEC_PER_SEC)

/* If this many sessions in a row have read from a replica and the archive still lacks transactions that the
 * primary has no binlogs for, the streamer leaves a hole and continues from the primary. */
#define REPLICA_SESSIONS_MAX 5

/* Small segments are merged once there are this many, or once they hold this many bytes. */
#define MERGE_COUNT 150
#define MERGE_SIZE ((uint64_t) 16 * 1024 * 1024)

/* Nothing else is archived during an upload. So under a cap on the bandwidth, segments hold no more than can
 * be uploaded in this time. */
#define UPLOAD_SECONDS_MAX 8

/* What lasts from one session to the next. */
typedef struct Streamer {
    const Config *config;
    ArchiverState *state;
    Store *store;
    Discovery discovery;
    uint64_t merge_size;
    usec_t stream_timeout;
    unsigned replica_sessions; /* how many sessions in a row have read from a replica */

    /* How far the latest session has got. */
    bool stream_started;
    bool caught_up;
} Streamer;

typedef struct Session {
    Streamer *streamer;
    const char *source_id;
    Record record;       /* that named the primary */
    usec_t refreshed_at; /* when a standby's agents were last asked, by the monotonic clock */
    GtidSet abandoned;

    Sql *control;           /* to the primary, for polling */
    ServerPosition primary; /* as of the last poll */
    usec_t polled_at;       /* by the monotonic clock */
    uint64_t polled_size;   /* the spool's size then */

    Sql *stream;
    bool from_replica;
    Spool *spool;

    /* Sequence numbers of segments. Those from first_unmerged up to, and without, next are small ones that
     * this session has written and not yet merged. */
    uint64_t first_unmerged, next;

    /* Every transaction that was committed up to these times, by the clock of the server that takes the
     * writes, is confirmed or stored. */
    usec_t confirmed_until, stored_until;
    usec_t stored_at; /* by the monotonic clock; 0 until this session has stored a segment */

    /* A standby's commit times show its own lag, so that of the archive is measured: the checkpoint is what
     * the primary had at one poll, and the next is taken once it has been stored. By the primary's clock. */
    GtidSet checkpoint;
    usec_t checkpoint_at, stored_checkpoint_at;
} Session;

static void session_done(Session *session) {
    record_done(&session->record);
    gtid_set_done(&session->abandoned);
    gtid_set_done(&session->checkpoint);
    sql_free(session->control);
    sql_free(session->stream);
    server_position_done(&session->primary);
    spool_free(session->spool);
}

static uint64_t unmerged_count(const Session *session) {
    return session->next - session->first_unmerged;
}

static bool has_unstored(const Session *session) {
    return spool_unstored_size(session->spool) > 0;
}

/* Writes the small segments again as one, to keep the number of objects down. The pruner deletes the small
 * ones. */
static int merge_segments(Session *session, Error *error) {
    Streamer *streamer = session->streamer;

    if (unmerged_count(session) > 1) {
        const Segment merged = {session->first_unmerged, session->next - 1, session->stored_until};

        int r = spool_store_merged(session->spool, streamer->store, session->source_id, &merged,
                                   session->record.epoch, error);
        if (r < 0)
            return r;

        archiver_state_request_refresh(streamer->state);
    }

    session->first_unmerged = session->next;
    return spool_drop_stored(session->spool, error);
}

/* Stores the confirmed transactions as the next segment. */
static int store_confirmed(Session *session, Error *error) {
    Spool *spool = session->spool;
    int r;

    /* If the new segment would take the merged one over its limits, merge the earlier segments without it. */
    bool full = unmerged_count(session) >= MERGE_COUNT ||
                spool_stored_size(spool) + spool_unstored_size(spool) >= session->streamer->merge_size;
    if (full && unmerged_count(session) > 0) {
        r = merge_segments(session, error);
        if (r < 0)
            return r;
    }

    const Segment segment = {session->next, session->next, session->confirmed_until};
    r = spool_store_confirmed(spool, session->streamer->store, session->source_id, &segment,
                              session->record.epoch, error);
    if (r < 0)
        return r;

    session->next++;
    session->stored_until = session->confirmed_until;
    session->stored_at = clock_monotonic();

    /* A segment that is large by itself is not merged with later ones. */
    if (spool_stored_size(spool) >= session->streamer->merge_size)
        return merge_segments(session, error);
    return 0;
}

static bool segment_is_due(const Session *session) {
    if (!has_unstored(session))
        return false;
    return session->polled_at - session->stored_at >= SEGMENT_USEC ||
           spool_unstored_size(session->spool) >= session->streamer->merge_size;
}

static void advance_checkpoint(Session *session) {
    if (!gtid_set_contains(spool_stored_gtids(session->spool), &session->checkpoint))
        return;

    session->stored_checkpoint_at = session->checkpoint_at;
    session->checkpoint_at = session->primary.time;
    gtid_set_assign(&session->checkpoint, &session->primary.executed);
}

static void report_progress(Session *session) {
    Streamer *streamer = session->streamer;
    const GtidSet *archived = spool_stored_gtids(session->spool);
    usec_t until = has_unstored(session) ? session->stored_until : session->confirmed_until;
    bool has_everything = gtid_set_contains(archived, &session->primary.executed);

    /* The time alone does not tell. While a commit waits for a replica's acknowledgement, `until` cannot
     * advance, although there is nothing that could be archived. */
    usec_t reached = record_is_standby(&session->record) ? session->stored_checkpoint_at : until;
    bool caught_up = has_everything || reached + LAG_MAX_USEC >= session->primary.time;
    if (caught_up)
        streamer->caught_up = true;
    archiver_state_set_progress(streamer->state, archived, until, caught_up);

    /* The previous session may have failed to write to the store. Its error stays in the status until this
     * session has written a segment, or has nothing to write. */
    if (session->stored_at > 0 || has_everything)
        archiver_state_set_streamer_error(streamer->state, 0, NULL);
}

static int no_writable_primary(Error *error) {
    return error_set(error, FAILURE_SOURCE, "the cluster has no primary that accepts writes");
}

/* A standby's primary looks like any replica, so only the record says that it is still the primary. */
static int check_standby_record(Session *session, Error *error) {
    Streamer *streamer = session->streamer;
    const Record *record = &streamer->discovery.record;

    if (clock_monotonic() - session->refreshed_at < STANDBY_REFRESH_USEC)
        return 0;

    int r = discovery_refresh(&streamer->discovery, streamer->config, DISCOVERY_GRACE_USEC, error);
    if (r < 0)
        return r;

    session->refreshed_at = clock_monotonic();
    if (record->state != RECORD_SERVING || !record_is_standby(record) ||
        !streq(record->primary.uuid, session->record.primary.uuid) ||
        !gtid_set_equal(&record->local, &session->record.local))
        return error_set(error, FAILURE_SOURCE, "the standby has held an election");
    return 0;
}

static int read_primary_position(Session *session, Error *error) {
    bool is_standby = record_is_standby(&session->record);

    int r = is_standby ? check_standby_record(session, error) : 0;
    if (r < 0)
        return r;

    r = server_position_read(session->control, &session->primary, error);
    if (r < 0)
        return error_wrap(error, r, "the primary does not answer");
    if (!is_standby && !session->primary.writable)
        return no_writable_primary(error);
    if (is_standby && (!session->primary.readable || session->primary.writable))
        return error_set(error, FAILURE_SOURCE, "the standby has no primary just now");
    return 0;
}

/* The time up to which nothing has been committed but what is confirmed, or 0 if that is not known. */
static usec_t idle_until(const Session *session, usec_t previous_poll_time) {
    const Discovery *discovery = &session->streamer->discovery;
    const GtidSet *confirmed = spool_confirmed_gtids(session->spool);
    usec_t limit = spool_unconfirmed_time(session->spool) - 1;

    if (session->from_replica || !gtid_set_contains(confirmed, &session->primary.executed))
        return 0;

    /* It advances only to the previous poll: a transaction gets its commit time before it is sent, and those
     * that had theirs by the previous poll have arrived since. And it stays before a transaction that has
     * arrived but is not confirmed. */
    if (!record_is_standby(&session->record))
        return MIN(previous_poll_time, limit);

    /* A standby's primary is just as quiet while it is cut off, so only the upstream's word counts. */
    if (discovery->upstream_time < UPSTREAM_COMMIT_USEC ||
        !gtid_set_contains(confirmed, &discovery->upstream_executed))
        return 0;
    return MIN(discovery->upstream_time - UPSTREAM_COMMIT_USEC, limit);
}

/* An upstream can supply what was taken to be lost. Later transactions build on that, so they must wait for
 * the next session, which takes it out of abandoned.json. */
static int check_abandoned_stays_lost(const Session *session, Error *error) {
    _cleanup_gtid_set_ GtidSet returned = {};

    gtid_set_assign(&returned, &session->abandoned);
    gtid_set_keep(&returned, &session->primary.executed, NULL);
    if (returned.count > 0)
        return error_set(error, FAILURE_SOURCE,
                         "the primary has got transactions that were taken to be lost");
    return 0;
}

/* Confirms what the primary has executed, stores a segment if one is due, and reports the progress. */
static int poll_primary(Session *session, Error *error) {
    Spool *spool = session->spool;
    usec_t previous_poll_time = session->primary.time;

    session->polled_at = clock_monotonic();
    session->polled_size = spool_size(spool);

    int r = read_primary_position(session, error);
    if (r < 0)
        return r;

    r = check_abandoned_stays_lost(session, error);
    if (r < 0)
        return r;

    r = spool_confirm(spool, &session->primary.executed, error);
    if (r < 0)
        return r;

    session->confirmed_until = MAX(session->confirmed_until, spool_confirmed_time(spool));
    session->confirmed_until = MAX(session->confirmed_until, idle_until(session, previous_poll_time));

    /* Only a segment with the current key, even an empty one, shows where a locked archive ends. */
    bool end_locked = archiver_state_take_segment_request(session->streamer->state);
    if (end_locked || segment_is_due(session)) {
        r = store_confirmed(session, error);
        if (r < 0)
            return r;
    }
    if (end_locked)
        archiver_state_request_refresh(session->streamer->state);

    advance_checkpoint(session);
    report_progress(session);
    return 0;
}

static bool poll_is_due(const Session *session) {
    return clock_monotonic() - session->polled_at >= POLL_USEC ||
           spool_size(session->spool) >= session->polled_size + session->streamer->merge_size;
}

/* Adds all that the store has to the set, and returns the highest epoch in the store. */
static uint64_t collect_stored(const Catalog *catalog, GtidSet *stored) {
    uint64_t epoch = 0;

    ARRAY_FOREACH (run, catalog->archive.runs, catalog->archive.run_count) {
        gtid_set_add(stored, &run->after);
        epoch = MAX(epoch, run->epoch);
    }
    ARRAY_FOREACH (backup, catalog->backups, catalog->backup_count) {
        gtid_set_add(stored, &backup->gtids);
        epoch = MAX(epoch, backup->epoch);
    }

    if (catalog_lock(catalog)) /* what has been abandoned may be only in the locked objects */
        gtid_set_add(stored, &catalog->abandoned);
    return epoch;
}

/* Whether the primary lacks some of the stored transactions, and has taken no others in their place. */
static bool primary_is_behind_store(const Session *session, const Catalog *catalog) {
    _cleanup_gtid_set_ GtidSet stored = {}, executed = {};

    collect_stored(catalog, &stored);
    gtid_set_remove(&stored, &catalog->abandoned);
    gtid_set_remove(&stored, &session->record.local);
    gtid_set_assign(&executed, &session->primary.executed);
    gtid_set_remove(&executed, &session->record.local);
    return gtid_set_contains(&stored, &executed) && !gtid_set_equal(&stored, &executed);
}

/* After a standby's failover, the new primary may have less than the store. It gets the rest from the
 * upstream, so nothing is lost unless it goes another way, or is opened to writers first. */
static int await_standby_primary(Session *session, const Catalog *catalog, Error *error) {
    ArchiverState *state = session->streamer->state;

    while (record_is_standby(&session->record) && primary_is_behind_store(session, catalog)) {
        int r = error_set(error, FAILURE_SOURCE,
                          "the standby's primary has yet to get transactions that are already in the store");
        if (archiver_state_is_stopping(state))
            return r;

        archiver_state_set_streamer_error(state, r, error);
        error_done(error);
        archiver_state_sleep(state, POLL_USEC);

        r = read_primary_position(session, error);
        if (r < 0)
            return r;
    }
    return 0;
}

/* After a forced promotion, or a cutover that has accepted a loss, the store can hold transactions that the
 * new primary lacks. They were acknowledged, and the store may have their last copy, so they are not erased.
 * They are listed in abandoned.json, and no restore replays them. */
static int record_abandoned(Session *session, const Catalog *catalog, const Instance *primary, Error *error) {
    _cleanup_gtid_set_ GtidSet stored = {}, kept = {};
    GtidSet *abandoned = &session->abandoned;
    uint64_t epoch = collect_stored(catalog, &stored);

    /* Transactions with the primary's own UUID are never abandoned. A replica can apply one before it shows
     * in the primary's gtid_executed, and so a backup of that replica can hold it. */
    gtid_set_assign(&kept, &stored);
    gtid_set_keep(&kept, &session->primary.executed, primary->uuid);
    gtid_set_assign(abandoned, &stored);
    gtid_set_remove(abandoned, &kept);
    if (gtid_set_equal(abandoned, &catalog->abandoned))
        return 0;

    /* A former primary, named by an outdated record, lacks its successor's transactions too. */
    if (session->record.epoch < epoch)
        return error_set(error, FAILURE_SOURCE,
                         "the members that answer name an earlier primary than the store does");

    _cleanup_free_ char *text = gtid_set_format(abandoned);
    if (abandoned->count > 0)
        log_warning("The primary lacks these transactions, which no restore will replay: '%s'.", text);
    return source_write_abandoned(session->streamer->store, session->source_id, abandoned, error);
}

/* Whether the replica's binlogs reach from the end of the archive to the start of the primary's binlogs, and
 * the replica has no errant transactions. */
static bool replica_bridges_gap(const Session *session, const Instance *replica, const Instance *primary,
                                const GtidSet *archived) {
    _cleanup_(sql_freep) Sql *sql = NULL;
    _cleanup_server_position_ ServerPosition position = {};

    if (instance_connect(session->streamer->config, replica, TIMEOUT_USEC, &sql, NULL) < 0 ||
        server_position_read(sql, &position, NULL) < 0)
        return false;

    return gtid_set_contains(archived, &position.purged) &&
           gtid_set_contains(&position.executed, &session->primary.purged) &&
           gtid_set_contains_with(&session->primary.executed, primary->uuid, &position.executed);
}

/* The replica to stream from, or NULL to stream from the primary. */
static const Instance *choose_replica(const Session *session, const Archive *archive,
                                      const Instance *primary) {
    const Streamer *streamer = session->streamer;
    const ArchiveRun *run = archive_last_run(archive);

    if (!run || gtid_set_contains(&run->after, &session->primary.purged))
        return NULL;
    if (streamer->replica_sessions >= REPLICA_SESSIONS_MAX)
        return NULL;

    ARRAY_FOREACH (member, streamer->discovery.members, streamer->discovery.count)
        if (replica_bridges_gap(session, &member->instance, primary, &run->after))
            return &member->instance;
    return NULL;
}

/* Creates the spool at the end of the archive's last run. If there is no run, or the binlogs that would
 * continue it are gone, begins a new run at the primary's oldest binlog. */
static int resume_archive(Session *session, const Archive *archive, Error *error) {
    const ArchiveRun *run = archive_last_run(archive);
    const GtidSet *purged = &session->primary.purged;
    bool continues = run && (session->from_replica || gtid_set_contains(&run->after, purged));

    /* Segments with consecutive numbers count as continuous, so a new run skips a number. */
    session->first_unmerged = session->next = continues ? archive->next : archive->next + 1;
    session->stored_until = session->confirmed_until = run ? run->until : 0;
    if (run && !continues)
        log_error("No member that answers has the binlogs that the archive lacks. "
                  "The archive has a hole, and a new backup is needed.");

    int r = spool_new(continues ? &run->after : purged, &session->record.local, &session->spool, error);
    if (r < 0)
        return r;
    if (continues && archive->lost_until == 0)
        return 0;

    /* Store an empty segment at once, so that the store shows from where the archive continues. It is
     * never merged, since a drill tells by it that no segment before it has been lost. */
    r = store_confirmed(session, error);
    session->first_unmerged = session->next;
    return r;
}

static int connect_to_primary(Session *session, Instance *ret, Error *error) {
    Streamer *streamer = session->streamer;
    Discovery *discovery = &streamer->discovery;

    int r = discovery_refresh(discovery, streamer->config, DISCOVERY_GRACE_USEC, error);
    if (r < 0)
        return r;
    if (discovery->record.state != RECORD_SERVING)
        return no_writable_primary(error);

    Instance primary = discovery_primary(discovery);
    record_assign(&session->record, &discovery->record);
    session->refreshed_at = clock_monotonic();
    r = instance_connect(streamer->config, &primary, TIMEOUT_USEC, &session->control, error);
    if (r < 0)
        return r;

    r = read_primary_position(session, error);
    if (r < 0)
        return r;

    *ret = primary;
    return 0;
}

/* Loads the catalog, registers the source, and cleans up after an interrupted session. */
static int prepare_store(const Streamer *streamer, Catalog *ret, Error *error) {
    const Config *config = streamer->config;
    _cleanup_free_ char *binlogs = binlogs_folder(config->source_id);

    /* Before anything is written, since the keys may not be the source's. */
    int r = catalog_load(streamer->store, config->source_id, ret, error);
    if (r < 0)
        return r;

    r = catalog_check_keys(ret, error);
    if (r < 0)
        return r;

    r = source_rekey(config, streamer->store, error);
    if (r < 0)
        return r;

    r = source_register(streamer->store, config->source_id, config->cluster, error);
    if (r < 0)
        return r;

    return store_cancel_uploads(streamer->store, binlogs, error);
}

static int stream_failed(const Session *session, Error *error) {
    return error_wrap(error, FAILURE_SOURCE, "cannot read %s binlog",
                      session->from_replica ? "a replica's" : "the primary's");
}

static int start_stream(Session *session, const Instance *member, Error *error) {
    Streamer *streamer = session->streamer;

    int r = instance_connect(streamer->config, member, streamer->stream_timeout, &session->stream, error);
    if (r < 0)
        return r;

    archiver_state_request_refresh(streamer->state);
    if (binlog_stream_start(session->stream, spool_stored_gtids(session->spool), HEARTBEAT_USEC, error) < 0)
        return stream_failed(session, error);

    log_info("Streaming binlogs from member %d%s.", member->member,
             session->from_replica ? ", since the primary does not have the next ones" : "");
    streamer->stream_started = true;
    return 0;
}

static int session_open(Session *session, Error *error) {
    Streamer *streamer = session->streamer;
    _cleanup_catalog_ Catalog catalog = {};
    Instance primary;

    int r = connect_to_primary(session, &primary, error);
    if (r < 0)
        return r;

    r = prepare_store(streamer, &catalog, error);
    if (r < 0)
        return r;

    /* The position must be newer than everything in the catalog, or a backup that has just been completed
     * could seem to hold transactions that the primary lacks. */
    r = read_primary_position(session, error);
    if (r < 0)
        return r;

    r = await_standby_primary(session, &catalog, error);
    if (r < 0)
        return r;

    r = record_abandoned(session, &catalog, &primary, error);
    if (r < 0)
        return r;

    const Instance *replica = choose_replica(session, &catalog.archive, &primary);
    session->from_replica = replica;
    streamer->replica_sessions = replica ? streamer->replica_sessions + 1 : 0;

    r = resume_archive(session, &catalog.archive, error);
    if (r < 0)
        return r;

    return start_stream(session, replica ?: &primary, error);
}

/* Returns 0 when the archiver stops, or when a replica has supplied all that the primary has no binlogs
 * for. */
static int session_stream(Session *session, Error *error) {
    while (!archiver_state_is_stopping(session->streamer->state)) {
        const uint8_t *event;
        size_t size;

        if (binlog_stream_next(session->stream, &event, &size, error) < 0)
            return stream_failed(session, error);

        int r = spool_add(session->spool, event, size, error);
        if (r < 0)
            return r;

        if (poll_is_due(session)) {
            r = poll_primary(session, error);
            if (r < 0)
                return r;
        }

        if (session->from_replica &&
            gtid_set_contains(spool_confirmed_gtids(session->spool), &session->primary.purged))
            return 0;
    }
    return poll_primary(session, error);
}

/* Stores what would otherwise be lost with the session: the remaining confirmed transactions, and the time up
 * to which the primary was idle. */
static int session_close(Session *session, Error *error) {
    if (has_unstored(session) || session->confirmed_until > session->stored_until) {
        int r = store_confirmed(session, error);
        if (r < 0)
            return r;
    }
    return merge_segments(session, error);
}

static int run_session(Streamer *streamer, Error *error) {
    _cleanup_(session_done) Session session = {streamer, streamer->config->source_id};

    streamer->stream_started = streamer->caught_up = false;
    int r = session_open(&session, error);
    if (r < 0)
        return r;

    /* If the trouble is with the member, or with a transaction that has no GTID, the confirmed transactions
     * can still be stored. If it is with the store or the spool, they cannot. */
    r = session_stream(&session, error);
    if (r < 0 && r != FAILURE_SOURCE && r != -EOPNOTSUPP)
        return r;

    _cleanup_error_ Error close_error = {};
    int close_result = session_close(&session, &close_error);
    if (close_result < 0)
        return error_set(error, close_result, "%s", error_message(&close_error, close_result));
    return r;
}

static uint64_t choose_merge_size(const Config *config) {
    if (!config->throttle || !json_get(config->store, "s3"))
        return MERGE_SIZE;
    return MIN(throttle_cap(config->throttle), MERGE_SIZE / UPLOAD_SECONDS_MAX) * UPLOAD_SECONDS_MAX;
}

void binlog_streamer_run(const Config *config, ArchiverState *state) {
    Streamer streamer = {config, state, .merge_size = choose_merge_size(config),
                         .stream_timeout = TIMEOUT_USEC};
    _cleanup_error_ Error error = {};

    int r = store_open(config, &streamer.store, &error);
    archiver_state_set_streamer_error(state, r, &error);
    if (r < 0)
        return;

    while (!archiver_state_is_stopping(state)) {
        error_done(&error);
        r = run_session(&streamer, &error);
        archiver_state_set_streamer_error(state, r, &error);

        /* A server sends nothing, not even heartbeats, while it searches its binlogs for the first
         * transaction to send, and that can take long. So a stream that ended before it had caught up gets a
         * longer timeout next time. */
        bool ended_early = streamer.stream_started && !streamer.caught_up;
        if (ended_early)
            streamer.stream_timeout = MIN(streamer.stream_timeout * 2, STREAM_TIMEOUT_MAX_USEC);
        else if (streamer.stream_started)
            streamer.stream_timeout = TIMEOUT_USEC;

        /* During a failover, look for the new primary without much delay. */
        archiver_state_sleep(state,
                             r == FAILURE_SOURCE && !ended_early ? RECONNECT_DELAY_USEC : RETRY_DELAY_USEC);
    }

    store_free(streamer.store);
    discovery_done(&streamer.discovery);
}
