/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/seed/history.h"

#include <ctype.h>
#include <fcntl.h>

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/restore/applier.h"
#include "cmd/mysqlop-backup/restore/relay-log.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "mysql/binlog/stream.h"
#include "mysql/client/tokens.h"

#define HEARTBEAT_USEC (10 * USEC_PER_SEC)
#define RELAY_LOG_SIZE (32 * MIB)
#define MYSQL_ER_FATAL_ERROR_READING_BINLOG 1236

StatementKind statement_kind(const Buffer *text, bool in_transaction) {
    _cleanup_tokens_ Tokens tokens = tokens_read(text, false, 2);
    bool defines = token_is_any(&tokens, 0, STRV("CREATE", "ALTER", "DROP", "RENAME"));

    if (token_is_any(&tokens, 0, STRV("BEGIN", "COMMIT", "ROLLBACK", "SAVEPOINT", "XA")))
        return STATEMENT_CONTROL;
    if (token_is_any(&tokens, 0, STRV("GRANT", "REVOKE", "SET", "FLUSH", "ANALYZE")) ||
        (defines && token_is_any(&tokens, 1, STRV("USER", "ROLE"))))
        return STATEMENT_UNRELATED;
    if (token_is_any(&tokens, 0, STRV("TRUNCATE", "OPTIMIZE")))
        return STATEMENT_REBUILD;
    if (defines || !in_transaction)
        return STATEMENT_DEFINITION;

    /* RDS writes its heartbeat and its history so. */
    return strstr(text->data, " mysql.rds_") ? STATEMENT_UNRELATED : STATEMENT_DATA;
}

static bool is_word_character(char c) {
    return isalpha((unsigned char) c) || c == '_';
}

/* Such a byte may be spelled otherwise in a statement: doubled, or in another character set. */
static bool has_doubtful_byte(const char *text, size_t size, bool quotes) {
    for (size_t i = 0; i < size; i++)
        if (quotes ? text[i] == '`' || text[i] == '"' : (unsigned char) text[i] >= 0x80)
            return true;
    return false;
}

static bool has_name(const Buffer *text, const char *name) {
    size_t size = strlen(name);

    for (int quotes = 0; quotes <= 1; quotes++)
        if (has_doubtful_byte(name, size, quotes) && has_doubtful_byte(text->data, text->size, quotes))
            return true;

    /* A digit may come before a name, as the version of an executable comment. */
    for (size_t i = 0; i + size <= text->size; i++) {
        const char *p = text->data + i;

        if (strncasecmp(p, name, size) == 0 && (i == 0 || !is_word_character(p[-1])) &&
            !is_word_character(p[size]) && !isdigit((unsigned char) p[size]))
            return true;
    }
    return false;
}

bool statement_concerns(const Buffer *text, const char *database, const char *table) {
    if (has_name(text, table))
        return true;
    if (!has_name(text, database))
        return false;

    _cleanup_tokens_ Tokens tokens = tokens_read(text, false, 2);
    return token_is(&tokens, 0, "DROP") && token_is_any(&tokens, 1, STRV("DATABASE", "SCHEMA"));
}

/* Steps through the stream, and keeps track of the transaction that the current event is in. */
typedef struct Reader {
    Sql *sql;
    bool has_checksums;

    const uint8_t *event;
    size_t size;
    uint8_t type;

    BinlogTransaction transaction;
    uint64_t left;      /* bytes of the transaction behind the event */
    bool is_part;       /* of a transaction */
    bool has_begun;     /* the transaction has had a BEGIN */
    Buffer text;        /* of a BINLOG_QUERY */
    StatementKind kind; /* STATEMENT_CONTROL for any other event */
} Reader;

static void reader_done(Reader *reader) {
    sql_free(reader->sql);
    buffer_done(&reader->text);
}

static int reader_open(Reader *reader, const SeedRequest *request, const GtidSet *since, Error *error) {
    int r = seed_connect(request, &reader->sql, NULL, error);
    if (r < 0)
        return r;

    if (binlog_stream_start_finite(reader->sql, since, HEARTBEAT_USEC, error) < 0)
        return error_wrap(error, FAILURE_SOURCE, "cannot read the source's binlog");
    return 0;
}

static int reader_parse_query(Reader *reader) {
    const char *text;
    size_t size;

    int r = binlog_parse_query(
        reader->event, reader->size - (reader->has_checksums ? BINLOG_CHECKSUM_SIZE : 0), &text, &size);
    if (r < 0)
        return r;

    reader->text.size = 0;
    buffer_append(&reader->text, text, size);
    reader->kind = statement_kind(&reader->text, reader->has_begun);
    reader->has_begun = reader->has_begun || reader->kind == STATEMENT_CONTROL;
    return 0;
}

static int reader_parse(Reader *reader) {
    reader->type = reader->event[BINLOG_TYPE_OFFSET];
    reader->kind = STATEMENT_CONTROL;

    /* This event always ends with the checksums' algorithm and a checksum. */
    if (reader->type == BINLOG_FORMAT_DESCRIPTION)
        reader->has_checksums = reader->event[reader->size - BINLOG_CHECKSUM_SIZE - 1] != 0;

    if (binlog_type_begins_transaction(reader->type)) {
        int r = binlog_parse_transaction(reader->event, reader->size, &reader->transaction);
        if (r < 0 || reader->left > 0)
            return -EBADMSG;
        reader->left = reader->transaction.size;
        reader->has_begun = false;
    }

    reader->is_part =
        reader->left > 0 && reader->type != BINLOG_HEARTBEAT && reader->type != BINLOG_HEARTBEAT_V2;
    if (!reader->is_part)
        return 0;
    if (reader->size > reader->left)
        return -EBADMSG;

    reader->left -= reader->size;
    return reader->type == BINLOG_QUERY ? reader_parse_query(reader) : 0;
}

/* Returns 1 with the next event, or 0 at the end. */
static int reader_next(Reader *reader, Error *error) {
    int r = binlog_stream_next(reader->sql, &reader->event, &reader->size, error);
    if (r == -ENODATA)
        return 0;
    if (r < 0)
        return error_wrap(
            error, sql_errno(reader->sql) == MYSQL_ER_FATAL_ERROR_READING_BINLOG ? -ESTALE : FAILURE_SOURCE,
            "cannot read the source's binlog");

    if (reader_parse(reader) < 0)
        return error_set(error, FAILURE_SOURCE, "the source's binlog has a malformed event of type %u",
                         reader->type);
    return 1;
}

int history_scan(const SeedRequest *request, const GtidSet *since, StatementFunction *function,
                 void *userdata, Error *error) {
    _cleanup_(reader_done) Reader reader = {};

    int r = reader_open(&reader, request, since, error);
    if (r < 0)
        return r;

    while ((r = reader_next(&reader, error)) > 0)
        if (reader.kind >= STATEMENT_REBUILD)
            function(&reader.transaction, reader.kind, &reader.text, userdata);
    return r;
}

/* A transaction is spooled until its end shows whether it is wanted, and then added to a relay log. */
typedef struct Replay {
    Reader reader;
    GtidSet missing, goal;
    bool skips; /* the current transaction */
    int spool;
    uint64_t spooled;
    char *path;
    RelayLog log;
    Applier *applier;
} Replay;

static void replay_done(Replay *replay) {
    reader_done(&replay->reader);
    gtid_set_done(&replay->missing);
    gtid_set_done(&replay->goal);
    closep(&replay->spool);
    relay_log_done(&replay->log);
    free(replay->path);
    applier_free(replay->applier);
}

static int replay_hand_over(Replay *replay, Error *error) {
    if (replay->log.fd < 0)
        return 0;

    relay_log_close(&replay->log);
    return applier_add(replay->applier, replay->path, &replay->goal, error);
}

static int replay_end_transaction(Replay *replay, const Binlog *spooled, Error *error) {
    const BinlogTransaction *transaction = &replay->reader.transaction;

    gtid_set_remove(&replay->missing, &(GtidSet){(GtidRange *) &transaction->gtid, 1});
    if (replay->skips)
        return 0;

    int r = relay_log_add_transaction(&replay->log, spooled, 0, transaction, error);
    if (r < 0)
        return r;

    transaction_add_to(transaction, &replay->goal);
    return replay->log.size >= RELAY_LOG_SIZE ? replay_hand_over(replay, error) : 0;
}

static int replay_take_event(Replay *replay, Error *error) {
    const Reader *reader = &replay->reader;
    bool is_format = reader->type == BINLOG_FORMAT_DESCRIPTION;

    if (!is_format && !reader->is_part)
        return 0;
    if (!reader->has_checksums)
        return error_set(error, -ESTALE, "the source's binlog has no checksums");

    if (is_format || binlog_type_begins_transaction(reader->type)) {
        replay->spooled = 0;
        replay->skips = !is_format && !transaction_is_in(&reader->transaction, &replay->missing);
        if (lseek(replay->spool, 0, SEEK_SET) < 0)
            return errno_negative();
    }

    replay->skips = replay->skips || reader->kind != STATEMENT_CONTROL;
    int r = replay->skips ? 0 : fd_write_all(replay->spool, reader->event, reader->size);
    if (r < 0)
        return error_wrap(error, r, "cannot spool a transaction");
    replay->spooled += reader->size;

    const Binlog spooled = {.fd = replay->spool, .size = replay->spooled};
    if (is_format)
        return relay_log_add_format(&replay->log, &spooled, &(BinlogEvent){.size = (uint32_t) reader->size},
                                    error);
    return reader->left == 0 ? replay_end_transaction(replay, &spooled, error) : 0;
}

static int replay_all(Replay *replay, Error *error) {
    while (replay->missing.count > 0) {
        int r = reader_next(&replay->reader, error);
        if (r < 0)
            return r;
        if (r == 0)
            return error_set(error, -ESTALE, "the source's binlog lacks some of its transactions");

        r = replay_take_event(replay, error);
        if (r < 0)
            return r;
    }

    int r = replay_hand_over(replay, error);
    if (r < 0)
        return r;

    return applier_finish(replay->applier, error);
}

int history_apply(const SeedRequest *request, const GtidSet *since, const GtidSet *until, Sql *local,
                  Error *error) {
    _cleanup_free_ char *spool = xasprintf("%s/spool", request->scratch);
    _cleanup_(replay_done) Replay replay = {
        .spool = open(spool, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0640),
        .log.fd = -1,
    };

    if (replay.spool < 0)
        return error_wrap(error, errno_negative(), "cannot create %s", spool);

    replay.log.path = replay.path = xasprintf("%s/next", request->scratch);
    replay.applier = applier_new(local, request->scratch, applier_prefers_one_thread(request->settings, 0));
    applier_keep_redo_log(replay.applier);
    gtid_set_assign(&replay.missing, until);
    gtid_set_remove(&replay.missing, since);

    int r = reader_open(&replay.reader, request, since, error);
    if (r < 0)
        return r;

    r = replay_all(&replay, error);
    if (r < 0)
        (void) sql_run_all(local, STRV("STOP REPLICA", "RESET REPLICA ALL"), NULL);
    return r;
}
