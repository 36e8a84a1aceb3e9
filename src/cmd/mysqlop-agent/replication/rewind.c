/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/replication/rewind.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "cmd/mysqlop-agent/replication/errant.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "mysql/binlog/reader.h"
#include "mysql/client/tokens.h"
#include "mysql/server/access.h"
#include "mysql/server/paths.h"

#define INDEX_SIZE_MAX ((size_t) 16 * 1024 * 1024)

typedef struct Tail {
    uint64_t header_size; /* up to the first transaction */
    uint64_t offset;      /* 0 if there is no tail */
    int transactions;
} Tail;

/* Such DDL makes or removes files that no rollback covers. */
static bool is_database_level(const char *statement) {
    const Buffer text = {(char *) statement, strlen(statement)};
    _cleanup_tokens_ Tokens tokens = tokens_read(&text, false, 2);

    /* Only the start of the statement has been read. If comments fill that, assume the worst. */
    return tokens.count < 2 || token_is_any(&tokens, 1, STRV("DATABASE", "SCHEMA", "TABLESPACE", "UNDO"));
}

/* A transaction on other engines than InnoDB ends in the statement COMMIT, and not in an XID. */
static int check_query(const Binlog *binlog, const BinlogEvent *event, Error *error) {
    BinlogQuery query;

    int r = binlog_read_query(binlog, event, &query);
    if (r < 0)
        return r;

    _cleanup_free_ char *text = query.text;
    if (query.has_xid)
        return is_database_level(text) ? error_set(error, -ENOTRECOVERABLE, "it has database-level DDL") : 0;

    if (statement_is_maintenance(text))
        return 0;
    STRV_FOREACH (harmless, STRV("BEGIN", "SAVEPOINT ", "ROLLBACK TO ", BARRIER_STATEMENT))
        if (text_skip_prefix(text, *harmless))
            return 0;
    return error_set(error, -ENOTRECOVERABLE, "it has a change that is not transactional");
}

static int check_event(const Binlog *binlog, const BinlogEvent *event, Error *error) {
    switch (event->type) {
    case BINLOG_QUERY:
        return check_query(binlog, event, error);
    case BINLOG_XID:
    case BINLOG_TABLE_MAP:
    case BINLOG_ROWS_QUERY:
    case BINLOG_WRITE_ROWS:
    case BINLOG_UPDATE_ROWS:
    case BINLOG_DELETE_ROWS:
    case BINLOG_PARTIAL_UPDATE_ROWS:
        return 0;
    default:
        return error_set(error, -ENOTRECOVERABLE, "it has an event of type %u", event->type);
    }
}

static int check_gtid(const Binlog *binlog, const BinlogEvent *event, const Record *record,
                      const char *own_uuid, Tail *tail, Error *error) {
    GtidRange range = {};

    int r = binlog_read_gtid(binlog, event, range.source, &range.first);
    if (r < 0)
        return r;
    range.last = range.first;

    bool kept = record_in_lineage(record, &(GtidSet){&range, 1});
    if (kept && tail->offset == 0)
        return 0;
    if (kept || !streq(range.source, own_uuid))
        return error_set(error, -ENOTRECOVERABLE, "it has more than this member's last commits");

    if (tail->transactions++ == 0)
        tail->offset = event->offset;
    return 0;
}

static int find_tail(Binlog *binlog, const Record *record, const char *uuid, Tail *tail, Error *error) {
    BinlogEvent event;
    int r;

    while ((r = binlog_next(binlog, &event)) > 0) {
        if (event.type == BINLOG_FORMAT_DESCRIPTION || event.type == BINLOG_PREVIOUS_GTIDS)
            tail->header_size = tail->offset == 0 ? binlog->position : tail->header_size;
        else if (event.type == BINLOG_GTID)
            r = check_gtid(binlog, &event, record, uuid, tail, error);
        else if (tail->offset > 0)
            r = check_event(binlog, &event, error);
        if (r < 0)
            break;
    }

    /* mysqld has closed this file cleanly, so InnoDB has committed all of it, and recovery would undo
     * nothing. */
    if (r >= 0 && tail->offset > 0 && !binlog->in_use)
        return error_set(error, -ENOTRECOVERABLE, "its commits are complete");
    return r;
}

static int save_tail(const Binlog *binlog, const Tail *tail, const char *directory, const char *path) {
    if (mkdir(directory, 0750) < 0 && errno != EEXIST)
        return errno_negative();

    _cleanup_close_ int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0640);
    if (fd < 0)
        return errno_negative();

    int r = fd_copy(binlog->fd, 0, tail->header_size, fd);
    if (r < 0)
        return r;

    r = fd_copy(binlog->fd, tail->offset, binlog->size - tail->offset, fd);
    if (r < 0)
        return r;

    if (fsync(fd) < 0)
        return errno_negative();

    r = path_sync(directory);
    if (r < 0)
        return r;
    return path_sync_parent(directory);
}

/* mysqld moves to a new file only when every commit in the old one is complete, so only the last has
 * a tail. */
static int find_last_file(const char *directory, char **ret, Error *error) {
    _cleanup_free_ char *path = xasprintf("%s/" BINLOG_NAME ".index", directory), *index = NULL;

    int r = file_read(path, INDEX_SIZE_MAX, &index, NULL);
    if (r < 0)
        return error_wrap(error, r == -ENOENT ? -EBADMSG : r, "cannot read %s", path);

    const char *slash = strrchr(text_strip(index), '/');
    if (!slash)
        return error_set(error, -EBADMSG, "%s names no file", path);
    *ret = xstrdup(slash + 1);
    return 0;
}

static int rewind_last_file(const char *data_directory, const char *save_directory, const Record *record,
                            const char *uuid, Error *error) {
    _cleanup_free_ char *name = NULL;
    Binlog binlog;
    Tail tail = {};

    int r = find_last_file(data_directory, &name, error);
    if (r < 0)
        return r;

    _cleanup_free_ char *path = xasprintf("%s/%s", data_directory, name);
    _cleanup_close_ int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return error_wrap(error, errno_negative(), "the tail of %s", name);

    r = binlog_open(fd, &binlog, error);
    if (r < 0)
        return error_wrap(error, r, "the tail of %s", name);

    r = find_tail(&binlog, record, uuid, &tail, error);
    if (r < 0)
        error_wrap(error, r, "the tail of %s", name);
    if (tail.offset == 0)
        return r;

    /* The tail is saved even if it cannot be cut off, since the clone that follows then erases the
     * only copy. */
    _cleanup_free_ char *saved = xasprintf("%s/%s-%s", save_directory, uuid, name);
    int q = save_tail(&binlog, &tail, save_directory, saved);
    if (q < 0)
        return error_set(error, q, "cannot write %s: %s", saved, strerror(-q));
    if (r < 0)
        return r;

    if (ftruncate(fd, (off_t) tail.offset) < 0 || fsync(fd) < 0)
        return error_wrap(error, errno_negative(), "cannot shorten %s", name);
    return tail.transactions;
}

int rewind_binlog(const char *data_directory, const char *save_directory, const Record *record,
                  const char *uuid, Error *error) {
    int r = rewind_last_file(data_directory, save_directory, record, uuid, error);

    return r == -EBADMSG ? -ENOTRECOVERABLE : r;
}
