/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/format/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>

#include "cmd/mysqlop-backup/failure.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define BLOCK_SIZE ((size_t) 256 * 1024)

DEFINE_CLEANUP(FTS *, fts_close)
DEFINE_CLEANUP(struct archive *, archive_free)
DEFINE_CLEANUP(struct archive_entry *, archive_entry_free)

/* The userdata of libarchive's callbacks. It keeps the first error of the Packer or Unpacker, which
 * libarchive would not pass on. */
typedef struct TarStream {
    void *codec; /* the Packer or the Unpacker */
    int result;
    Error *error;
} TarStream;

static int stream_failure(const TarStream *stream, struct archive *tar, int r, const char *what) {
    if (stream->result < 0)
        return stream->result;
    return error_set(stream->error, r, "%s: %s", what, strempty(archive_error_string(tar)));
}

static la_ssize_t on_write(struct archive *tar, void *userdata, const void *data, size_t size) {
    TarStream *stream = userdata;

    if (stream->result >= 0)
        stream->result = packer_write(stream->codec, data, size, stream->error);
    return stream->result < 0 ? -1 : (la_ssize_t) size;
}

static int write_contents(struct archive *tar, const TarStream *stream, const char *path) {
    _cleanup_free_ void *block = xreallocarray(NULL, BLOCK_SIZE, 1);
    _cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_wrap(stream->error, errno_negative(), "cannot read %s", path);

    for (;;) {
        ssize_t n = read(fd, block, BLOCK_SIZE);
        if (n < 0)
            return error_wrap(stream->error, errno_negative(), "cannot read %s", path);
        if (n == 0)
            return 0;
        if (archive_write_data(tar, block, (size_t) n) != n)
            return stream_failure(stream, tar, -EIO, "cannot pack a file");
    }
}

static int write_entry(struct archive *tar, const TarStream *stream, const FTSENT *file, const char *name) {
    _cleanup_(archive_entry_freep) struct archive_entry *entry = alloc_check(archive_entry_new());
    bool plain = file->fts_info == FTS_F;

    if (!plain && file->fts_info != FTS_D)
        return error_set(stream->error, -EIO, "%s is neither a folder nor a file that can be read",
                         file->fts_path);

    archive_entry_copy_pathname(entry, name);
    archive_entry_set_mode(entry, plain ? AE_IFREG | 0640 : AE_IFDIR | 0750);
    archive_entry_set_size(entry, plain ? file->fts_statp->st_size : 0);
    archive_entry_set_mtime(entry, file->fts_statp->st_mtime, 0);
    if (archive_write_header(tar, entry) != ARCHIVE_OK)
        return stream_failure(stream, tar, -EIO, "cannot pack a file");
    return plain ? write_contents(tar, stream, file->fts_path) : 0;
}

int tar_write(const char *directory, Packer *packer, uint64_t *ret_size, Error *error) {
    TarStream stream = {packer, .error = error};
    _cleanup_(archive_freep) struct archive *tar = alloc_check(archive_write_new());
    uint64_t size = 0;

    /* GNU's format has no limit on a file's size, and stores names without converting their character set. */
    archive_write_set_format_gnutar(tar);
    archive_write_set_bytes_per_block(tar, 0);
    if (archive_write_open(tar, &stream, NULL, on_write, NULL) != ARCHIVE_OK)
        return stream_failure(&stream, tar, -EIO, "cannot pack");

    _cleanup_(fts_closep) FTS *tree =
        fts_open((char *const *) STRV(directory), FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!tree)
        return stream.result = error_wrap(error, errno_negative(), "cannot read %s", directory);

    for (const FTSENT *file; (file = fts_read(tree));) {
        if (file->fts_info == FTS_DP || (file->fts_info == FTS_D && file->fts_level == 0))
            continue;

        int r = write_entry(tar, &stream, file, file->fts_path + strlen(directory) + (file->fts_level > 0));
        if (r < 0)
            return stream.result = r; /* keeps libarchive's cleanup from writing any more */
        if (file->fts_info == FTS_F)
            size += (uint64_t) file->fts_statp->st_size;
    }
    if (archive_write_close(tar) != ARCHIVE_OK)
        return stream_failure(&stream, tar, -EIO, "cannot pack");

    *ret_size = size;
    return 0;
}

static la_ssize_t on_read(struct archive *tar, void *userdata, const void **ret) {
    TarStream *stream = userdata;

    ssize_t n = stream->result < 0 ? stream->result : unpacker_read(stream->codec, ret, stream->error);
    if (n < 0)
        stream->result = (int) n;
    return MAX(n, -1);
}

static bool stays_inside(const char *name) {
    _cleanup_strv_ char **parts = strv_split(name, "/");

    return parts && *name != '/' && !strv_contains((const char *const *) parts, "..");
}

/* Callers would take -ENOENT for a piece that is missing from the store. */
static int write_failure(const TarStream *stream, int r, const char *path) {
    return error_wrap(stream->error, r == -ENOENT ? -ENOTDIR : r, "cannot write %s", path);
}

static int extract_file(struct archive *tar, const TarStream *stream, const char *path) {
    _cleanup_close_ int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0640);
    if (fd < 0)
        return write_failure(stream, errno_negative(), path);

    for (la_int64_t expected = 0, offset;;) {
        const void *data;
        size_t size;

        int state = archive_read_data_block(tar, &data, &size, &offset);
        if (state == ARCHIVE_EOF)
            return 0;
        if (state != ARCHIVE_OK || offset != expected)
            return stream_failure(stream, tar, FAILURE_DAMAGED, "the backup is not a whole tar file");

        int r = fd_write_all(fd, data, size);
        if (r < 0)
            return write_failure(stream, r, path);

        /* Start the writeback every few megabytes, so that little is left for the final sync. */
        expected += (la_int64_t) size;
        if (expected / STORE_PART_SIZE != offset / STORE_PART_SIZE)
            sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    }
}

static int extract_entry(struct archive *tar, const TarStream *stream, struct archive_entry *entry,
                         const char *directory) {
    const char *name = strempty(archive_entry_pathname(entry));
    _cleanup_free_ char *path = xasprintf("%s/%s", directory, name);
    mode_t type = archive_entry_filetype(entry);

    if (!stays_inside(name) || (type != AE_IFREG && type != AE_IFDIR) || archive_entry_hardlink(entry))
        return error_set(stream->error, FAILURE_DAMAGED,
                         "the backup has an entry '%s' that cannot be part of a data directory", name);
    if (type == AE_IFREG)
        return extract_file(tar, stream, path);
    return mkdir(path, 0750) < 0 ? error_wrap(stream->error, errno_negative(), "cannot create %s", path) : 0;
}

int tar_extract(Unpacker *unpacker, const char *directory, Error *error) {
    TarStream stream = {unpacker, .error = error};
    _cleanup_(archive_freep) struct archive *tar = alloc_check(archive_read_new());
    struct archive_entry *entry;
    const void *rest;

    if (mkdir(directory, 0750) < 0)
        return error_wrap(error, errno_negative(), "cannot create %s", directory);

    _cleanup_close_ int fd = open(directory, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_wrap(error, errno_negative(), "cannot create %s", directory);

    archive_read_support_format_tar(tar);
    int state = archive_read_open(tar, &stream, NULL, on_read, NULL);
    while (state == ARCHIVE_OK && (state = archive_read_next_header(tar, &entry)) == ARCHIVE_OK) {
        int r = extract_entry(tar, &stream, entry, directory);
        if (r < 0)
            return r;
    }
    if (state != ARCHIVE_EOF)
        return stream_failure(&stream, tar, FAILURE_DAMAGED, "the backup is not a whole tar file");

    /* Read past the end of the tar file, since the last checksums are verified only at the end of the
     * stream. */
    while (on_read(tar, &stream, &rest) > 0)
        continue;
    if (stream.result < 0)
        return stream.result;
    return syncfs(fd) < 0 ? error_wrap(error, errno_negative(), "cannot write to %s", directory) : 0;
}
