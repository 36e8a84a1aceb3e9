/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/replication/errant.h"

#include <fcntl.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/binlog/purge.h"
#include "mysql/client/tokens.h"

/* The search is part of the monitor's poll, which has to end before mysqld would count as unresponsive. */
#define SEARCH_USEC (4 * USEC_PER_SEC)

typedef struct Scan {
    const char *uuid;
    const GtidSet *expected;
    usec_t deadline;
    GtidSet harmless;
} Scan;

void errant_search_done(ErrantSearch *search) {
    free(search->file);
    gtid_set_done(&search->refused);
    *search = (ErrantSearch){};
}

bool statement_is_maintenance(const char *statement) {
    const Buffer text = {(char *) statement, strlen(statement)};
    _cleanup_tokens_ Tokens tokens = tokens_read(&text, false, 1);

    return token_is_any(&tokens, 0, STRV("ANALYZE", "FLUSH", "OPTIMIZE", "REPAIR"));
}

/* Returns -EPERM unless the transaction is harmless: nothing but its GTID event and one maintenance
 * statement. The Binlog is passed by value, so that the caller's position does not move. */
static int check_transaction(Binlog binlog, const BinlogEvent *gtid_event, uint64_t size, Error *error) {
    BinlogEvent event;
    BinlogQuery query;

    binlog.position = gtid_event->offset + gtid_event->size;
    int r = binlog_next(&binlog, &event);
    if (r < 0)
        return r;
    if (r == 0 || event.type != BINLOG_QUERY || binlog.position != gtid_event->offset + size)
        return error_set(error, -EPERM, "one of those transactions changes data");

    r = binlog_read_query(&binlog, &event, &query);
    if (r < 0)
        return r;

    /* query.text may be cut short. All of it is needed, since comments of any length may precede the first
     * word. */
    free(query.text);
    _cleanup_free_ char *text = xcalloc(1, query.text_size + 1);
    if (pread(binlog.fd, text, query.text_size, (off_t) query.text_offset) < 0)
        return errno_negative();
    return statement_is_maintenance(text)
               ? 0
               : error_set(error, -EPERM, "one of those transactions changes data");
}

/* Reads from *position, or from the start if that is 0, and leaves it where the whole transactions end. */
static int scan_file(Scan *scan, const char *path, uint64_t *position, Error *error) {
    BinlogTransaction transaction;
    BinlogEvent event;
    Binlog binlog;

    _cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_wrap(error, errno_negative(), "cannot read %s", path);

    int r = binlog_open(fd, &binlog, error);
    if (r < 0)
        return r;

    binlog.position = MAX(binlog.position, *position);
    while ((r = binlog_next_group(&binlog, &event, &transaction)) > 0) {
        if (clock_monotonic() > scan->deadline)
            return error_set(error, -ETIME, "they lie too far back in the binlogs to be examined");
        if (event.type != BINLOG_GTID || !streq(transaction.gtid.source, scan->uuid) ||
            transaction_is_in(&transaction, scan->expected))
            continue;

        r = check_transaction(binlog, &event, transaction.size, error);
        if (r < 0)
            return r;
        transaction_add_to(&transaction, &scan->harmless);
    }

    *position = binlog.position;
    return r;
}

static int scan_files(ErrantSearch *search, Scan *scan, const char *directory, const GtidSet *errant,
                      Error *error) {
    _cleanup_binlog_list_ BinlogList list = {};
    _cleanup_free_ char *resumed_file = TAKE_PTR(search->file);
    uint64_t resumed_position = search->position;

    int r = binlog_list_read(directory, &list, error);
    if (r < 0)
        return r;

    for (size_t i = list.count; i-- > 0;) {
        _cleanup_free_ char *path = xasprintf("%s/%s", directory, list.names[i]);
        uint64_t position = streq(list.names[i], resumed_file) ? resumed_position : 0;

        r = scan_file(scan, path, &position, error);
        if (r < 0)
            return r;

        if (i == list.count - 1) {
            search->file = xstrdup(list.names[i]);
            search->position = position;
        }
        if (gtid_set_contains(&scan->harmless, errant))
            return 0;
    }
    return error_set(error, -ENOENT, "they are no longer in the binlogs");
}

void errant_search_run(ErrantSearch *search, const char *directory, const char *uuid, const GtidSet *executed,
                       const GtidSet *expected, GtidSet *harmless) {
    _cleanup_gtid_set_ GtidSet errant = {};
    _cleanup_error_ Error error = {};

    gtid_set_assign(&errant, executed);
    gtid_set_keep(&errant, &(GtidSet){}, uuid);
    gtid_set_remove(&errant, expected);
    if (errant.count == 0 || (search->refused.count > 0 && gtid_set_contains(&errant, &search->refused)))
        return;

    Scan scan = {uuid, expected, clock_monotonic() + SEARCH_USEC};
    int r = scan_files(search, &scan, directory, &errant, &error);
    gtid_set_add(harmless, &scan.harmless);

    _cleanup_free_ char *text = gtid_set_format(&errant);
    if (r < 0) {
        log_warning("This member has logged %s by itself, and %s.", text, error_message(&error, r));
        gtid_set_assign(&search->refused, &errant);
        gtid_set_remove(&search->refused, &scan.harmless);
    } else
        log_info("This replica has logged %s for statements that change no data.", text);
    gtid_set_done(&scan.harmless);
}
