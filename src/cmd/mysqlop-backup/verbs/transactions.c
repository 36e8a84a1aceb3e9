/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/verbs/transactions.h"

#include <inttypes.h>
#include <stdio.h>

#include "cmd/mysqlop-backup/archiver/progress.h"
#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/verbs/transaction-summary.h"
#include "lib/base/alloc.h"
#include "lib/base/duration.h"
#include "lib/base/log.h"

typedef struct Search {
    const VerbRequest *request;
    usec_t since, until;
    GtidSet skip; /* transactions to skip: those that have been seen already, and abandoned ones */
    bool has_heading;
} Search;

static void search_done(Search *search) {
    gtid_set_done(&search->skip);
}

/* Takes a timestamp, or an age such as 2h. If the text is NULL, *ret keeps its value. */
static int parse_time(const char *text, usec_t *ret, Error *error) {
    usec_t now = clock_realtime(), ago;

    if (!text || timestamp_parse(text, ret) >= 0)
        return 0;
    if (duration_parse(text, &ago) < 0)
        return error_set(error, FAILURE_INVALID,
                         "'%s' is neither a time such as 2030-01-31T14:30:00Z nor an age such as 2h", text);

    *ret = now - MIN(ago, now);
    return 0;
}

static void print_transaction(Search *search, const BinlogTransaction *transaction, const char *summary) {
    _cleanup_free_ char *gtid = xasprintf("%s:%" PRIu64, transaction->gtid.source, transaction->gtid.first);
    _cleanup_free_ char *time = timestamp_format(transaction->time, true);

    if (search->request->json) {
        _cleanup_json_ Json *json =
            JSON_OBJECT({"gtid", json_string(gtid)},
                                                {"time", json_string(time)},
                                                {"size", json_int((int64_t) transaction->size)},
                                                {"summary", json_string(summary)});
        _cleanup_free_ char *line = json_format(json);
        puts(line);
        return;
    }

    if (!search->has_heading)
        printf("%-27s  %-46s  %9s  %s\n", "TIME", "GTID", "BYTES", "SUMMARY");
    search->has_heading = true;
    printf("%-27s  %-46s  %9" PRIu64 "  %s\n", time, gtid, transaction->size, summary);
}

static int on_transaction(const Binlog *binlog, uint64_t offset, const BinlogTransaction *transaction,
                          void *userdata, Error *error) {
    Search *search = userdata;
    _cleanup_free_ char *summary = NULL;

    if (transaction_is_in(transaction, &search->skip))
        return 0;
    transaction_add_to(transaction, &search->skip);
    if (transaction->time < search->since || transaction->time > search->until)
        return 0;

    int r = transaction_summarize(binlog, offset, transaction->size, search->request->grep, &summary);
    if (r < 0)
        return error_wrap(error, r, "cannot read transaction %s:%" PRIu64, transaction->gtid.source,
                          transaction->gtid.first);
    if (r > 0)
        print_transaction(search, transaction, summary);
    return ferror(stdout) ? error_set(error, -EPIPE, "cannot write the output") : 0;
}

/* Finds the segments, from *ret_begin up to and without *ret_end, that can hold transactions of the time
 * span. */
static void find_segments(const Search *search, const Segments *segments, size_t *ret_begin,
                          size_t *ret_end) {
    size_t begin = 0, end;

    while (begin < segments->count && segments->items[begin].until < search->since)
        begin++;
    for (end = begin; end < segments->count;)
        if (segments->items[end++].until > search->until)
            break;

    *ret_begin = begin;
    *ret_end = end;
}

int backup_verb_transactions(const VerbRequest *request, Json **ret, Error *error) {
    _cleanup_(search_done) Search search = {request, .until = USEC_INFINITY};
    _cleanup_catalog_ Catalog catalog = {};
    _cleanup_free_ char *source_id = NULL;

    int r = parse_time(request->since, &search.since, error);
    if (r < 0)
        return r;

    r = parse_time(request->until, &search.until, error);
    if (r < 0)
        return r;

    r = source_choose(request->store, request->config->source_id, &source_id, error);
    if (r < 0)
        return r;

    /* Wait for the archiver, since the transaction that the admin looks for may be only a second old. */
    r = catalog_load_current(request->config, request->store, source_id, MIN(search.until, clock_realtime()),
                             &catalog, error);
    if (r < 0)
        return r;

    r = catalog_check_keys(&catalog, error);
    if (r < 0)
        return r;

    const Archive *archive = &catalog.archive;
    size_t begin, end;
    find_segments(&search, &archive->segments, &begin, &end);

    ARRAY_FOREACH (run, archive->runs, archive->run_count)
        if (run != archive->runs && run->end > begin && run->begin < end)
            log_warning("The archive has a hole in that time, so transactions are missing from this list.");
    if (archive->damage)
        log_warning("%s", archive->damage);
    if (archive->lock)
        log_warning("Transactions may be missing from this list: %s", archive->lock);

    _cleanup_close_ int fd = temporary_file_open(error);
    if (fd < 0)
        return fd;

    gtid_set_assign(&search.skip, &catalog.abandoned);
    return archive_walk(request->store, source_id, archive, begin, end, fd,
                        &(ArchiveVisitor){.on_transaction = on_transaction, .userdata = &search}, error);
}
