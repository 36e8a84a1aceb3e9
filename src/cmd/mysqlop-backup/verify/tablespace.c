/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/verify/tablespace.h"

#include <fnmatch.h>
#include <fts.h>
#include <inttypes.h>

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/verify/innodb-page.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

/* Offsets in the first page. Pages from the free limit on have no extent descriptor yet. */
#define SPACE_ID (INNODB_PAGE_BODY + 0)
#define SPACE_FREE_LIMIT (INNODB_PAGE_BODY + 12)
#define SPACE_FLAGS (INNODB_PAGE_BODY + 16)

/* The flags give each size as a power of two above 512 bytes, or as 0 for the default. */
#define FLAGS_COMPRESSED_SHIFT(flags) ((flags) >> 1 & 0xf)
#define FLAGS_PAGE_SHIFT(flags) ((flags) >> 6 & 0xf)
#define PAGE_SIZE_DEFAULT ((size_t) 16384)
#define LOGICAL_SIZE_MIN ((size_t) 4096)

/* With pages of n bytes, every nth page describes the extents of n pages, beginning with itself. A descriptor
 * ends in two bits for each page of its extent, of which the lower says that the page is free. */
#define DESCRIPTORS (INNODB_PAGE_BODY + 112)
#define DESCRIPTOR_STATE 20
#define DESCRIPTOR_BITMAP 24
#define EXTENT_STATE_FREE 1 /* 0 is an extent that is not set up */
#define EXTENT_BYTES ((size_t) 1024 * 1024)
#define EXTENT_PAGES_MIN ((size_t) 64)

#define SYSTEM_SPACE_ID 0

DEFINE_CLEANUP(FTS *, fts_close)

static const char *const file_patterns[] = {"*.ibd", "*.ibu", "undo_[0-9][0-9][0-9]", "ibdata[0-9]*", NULL};

typedef struct Tablespace {
    DataState state;
    uint32_t id, free_limit;
    size_t page_size; /* in the file */
    size_t extent_pages;
    bool row_compressed;

    uint8_t page[INNODB_PAGE_SIZE_MAX];
    uint8_t descriptors[INNODB_PAGE_SIZE_MAX]; /* the descriptor page that covers the current page */
    uint64_t checked, unchecked;
} Tablespace;

/* Fills what lies past the end of the file with zeros. Returns whether any of the page was in the file. */
static int read_page(FILE *file, uint8_t *page, size_t size) {
    size_t n = fread(page, 1, size, file);
    if (ferror(file))
        return errno_negative();

    memset(page + n, 0, size - n);
    return n > 0;
}

/* The first page's checksum cannot be verified before the page size is known, so these values may be
 * garbage. */
static int take_header(Tablespace *space, Error *error) {
    uint32_t flags = innodb_read_u32(space->page + SPACE_FLAGS);
    size_t logical =
        FLAGS_PAGE_SHIFT(flags) > 0 ? (size_t) 512 << FLAGS_PAGE_SHIFT(flags) : PAGE_SIZE_DEFAULT;

    space->row_compressed = FLAGS_COMPRESSED_SHIFT(flags) > 0;
    space->page_size = space->row_compressed ? (size_t) 512 << FLAGS_COMPRESSED_SHIFT(flags) : logical;
    if (logical < LOGICAL_SIZE_MIN || logical > INNODB_PAGE_SIZE_MAX || space->page_size > logical)
        return error_set(error, FAILURE_DAMAGED, "page 0 names no valid page size");

    space->extent_pages = MAX(EXTENT_BYTES / logical, EXTENT_PAGES_MIN);
    space->id = innodb_read_u32(space->page + SPACE_ID);
    space->free_limit = innodb_read_u32(space->page + SPACE_FREE_LIMIT);
    return 0;
}

static bool page_is_in_use(const Tablespace *space, uint64_t number) {
    size_t index = number % space->page_size, extent = index / space->extent_pages;
    size_t bit = index % space->extent_pages * 2;

    if (number > 0 && number >= space->free_limit)
        return false;
    if (index == 0)
        return true;

    /* These two extents are set aside for the doublewrite buffer of old versions, and never written. */
    if (space->id == SYSTEM_SPACE_ID && number >= space->extent_pages && number < 3 * space->extent_pages)
        return false;

    const uint8_t *descriptor =
        space->descriptors + DESCRIPTORS + extent * (DESCRIPTOR_BITMAP + space->extent_pages * 2 / 8);
    return innodb_read_u32(descriptor + DESCRIPTOR_STATE) > EXTENT_STATE_FREE &&
           !(descriptor[DESCRIPTOR_BITMAP + bit / 8] & 1U << bit % 8);
}

static int check_page(Tablespace *space, uint64_t number, Error *error) {
    PageVerdict verdict = innodb_page_check(space->page, space->page_size, space->row_compressed);

    /* This counts for a free page too, since mysqld would crash when its read-ahead came across the page. */
    if (verdict == PAGE_DAMAGED)
        return error_set(error, FAILURE_DAMAGED, "page %" PRIu64 " fails its checksum", number);

    space->checked += verdict == PAGE_VALID;
    space->unchecked += verdict == PAGE_UNCHECKED;
    if (number % space->page_size == 0)
        memcpy(space->descriptors, space->page, space->page_size);
    if (space->state != DATA_CLEAN || !page_is_in_use(space, number))
        return 0;

    if (verdict == PAGE_BLANK)
        return error_set(error, FAILURE_DAMAGED, "page %" PRIu64 " is in use, but blank or missing", number);
    if (innodb_read_u32(space->page + INNODB_PAGE_NUMBER) != number ||
        innodb_read_u32(space->page + INNODB_PAGE_SPACE_ID) != space->id)
        return error_set(error, FAILURE_DAMAGED, "page %" PRIu64 " holds another page's contents", number);
    return 0;
}

static int check_file(Tablespace *space, const char *path, Error *error) {
    _cleanup_(fclosep) FILE *file = fopen(path, "re");
    if (!file)
        return errno_negative();

    int r = read_page(file, space->page, INNODB_PAGE_SIZE_MIN);
    if (r < 0)
        return r;

    /* Before recovery, the first page of a new tablespace may be only in the redo log. The page size is then
     * unknown, and the file cannot be checked. */
    if (space->state != DATA_CLEAN &&
        innodb_page_check(space->page, INNODB_PAGE_SIZE_MIN, true) == PAGE_BLANK)
        return 0;

    r = take_header(space, error);
    if (r < 0)
        return r;
    if (fseek(file, 0, SEEK_SET) < 0)
        return errno_negative();

    for (uint64_t number = 0;; number++) {
        r = read_page(file, space->page, space->page_size);
        if (r < 0)
            return r;
        if (r == 0 && number > 0 && number >= space->free_limit)
            return 0;

        r = check_page(space, number, error);
        if (r < 0)
            return r;
    }
}

static bool is_tablespace(const FTSENT *file) {
    STRV_FOREACH (pattern, file_patterns)
        if (fnmatch(*pattern, file->fts_name, 0) == 0)
            return file->fts_info == FTS_F;
    return false;
}

int tablespaces_check(const char *directory, DataState state, uint64_t *ret_pages, Error *error) {
    _cleanup_free_ Tablespace *space = new0(Tablespace, 1);
    _cleanup_(fts_closep) FTS *tree =
        fts_open((char *[]){(char *) directory, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!tree)
        return error_wrap(error, errno_negative(), "cannot read %s", directory);

    space->state = state;
    for (const FTSENT *file; (errno = 0, file = fts_read(tree));) {
        if (file->fts_info == FTS_DNR || file->fts_info == FTS_ERR || file->fts_info == FTS_NS)
            return error_wrap(error, -EIO, "cannot read %s", file->fts_path);
        if (!is_tablespace(file))
            continue;

        _cleanup_error_ Error cause = {};
        int r = check_file(space, file->fts_path, &cause);
        if (r < 0)
            return error_set(error, r, "%s: %s", file->fts_path + strlen(directory) + 1,
                             error_message(&cause, r));
    }
    if (errno != 0)
        return error_wrap(error, errno_negative(), "cannot read %s", directory);

    if (space->unchecked > 0)
        log_warning(
            "%" PRIu64
            " pages cannot be checked, since they were written with innodb_checksum_algorithm = none.",
            space->unchecked);
    if (ret_pages)
        *ret_pages = space->checked;
    return 0;
}
