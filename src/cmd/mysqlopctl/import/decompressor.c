/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/import/decompressor.h"

#include <archive.h>
#include <fcntl.h>
#include <zlib.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define READ_SIZE (64 * 1024)
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)
#define GZIP_MAGIC_SIZE 2

/* These are named one by one, since "all" includes filters that run other programs, and one that would take a
 * dump with uuencoded text in it for an encoded file. */
static const int filters[] = {
    ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_ZSTD, ARCHIVE_FILTER_XZ, ARCHIVE_FILTER_BZIP2, ARCHIVE_FILTER_LZ4,
};

struct Decompressor {
    struct archive *archive;
    int fd;
    int read_errno;
    uint64_t offset;
    bool ended;
    unsigned char input[READ_SIZE];

    /* libarchive skips the checksum of gzip data, so it would pass damaged rows on. zlib therefore gets the
     * same input, only to check it. With any other input zlib stops at the first bytes. */
    z_stream gzip;
    int gzip_status;
};

static void check_gzip(Decompressor *decompressor, size_t size) {
    z_stream *stream = &decompressor->gzip;
    unsigned char discarded[READ_SIZE];

    stream->next_in = decompressor->input;
    stream->avail_in = (uInt) size;

    while (stream->avail_in > 0) {
        /* After one gzip member may come another, or zeros as padding. */
        if (decompressor->gzip_status == Z_STREAM_END && *stream->next_in == 0) {
            stream->next_in++;
            stream->avail_in--;
            continue;
        }
        if (decompressor->gzip_status == Z_STREAM_END)
            decompressor->gzip_status = inflateReset(stream);
        if (decompressor->gzip_status != Z_OK)
            break;

        stream->next_out = discarded;
        stream->avail_out = sizeof(discarded);
        decompressor->gzip_status = inflate(stream, Z_NO_FLUSH);
    }
    stream->next_out = NULL;
}

static la_ssize_t on_archive_read(struct archive *archive, void *userdata, const void **ret) {
    Decompressor *decompressor = userdata;

    ssize_t size = TEMP_FAILURE_RETRY(read(decompressor->fd, decompressor->input, READ_SIZE));
    if (size < 0) {
        decompressor->read_errno = errno;
        return ARCHIVE_FATAL;
    }

    check_gzip(decompressor, (size_t) size);
    decompressor->offset += (uint64_t) size;
    *ret = decompressor->input;
    return size;
}

static int describe_failure(Decompressor *decompressor, Error *error) {
    if (decompressor->read_errno != 0)
        return error_set(error, -EIO, "it cannot be read: %s", strerror(decompressor->read_errno));

    return error_set(error, -EBADMSG, "its compressed data is cut short or damaged (%s)",
                     archive_error_string(decompressor->archive) ?: "it ends too early");
}

int decompressor_new(int fd, Decompressor **ret, Error *error) {
    _cleanup_(decompressor_freep) Decompressor *decompressor = new0(Decompressor, 1);
    struct archive *archive = decompressor->archive = alloc_check(archive_read_new());
    struct archive_entry *entry;

    decompressor->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (decompressor->fd < 0)
        return errno_negative();
    if (inflateInit2(&decompressor->gzip, GZIP_WINDOW_BITS) != Z_OK)
        return -ENOMEM;

    ARRAY_FOREACH (filter, filters, ELEMENTSOF(filters))
        archive_read_support_filter_by_code(archive, *filter);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);
    archive_read_support_format_tar(archive);
    archive_read_support_format_zip_streamable(archive);

    if (archive_read_open(archive, decompressor, NULL, on_archive_read, NULL) != ARCHIVE_OK)
        return describe_failure(decompressor, error);

    /* A warning is about the name of a file in an archive. */
    int r = archive_read_next_header(archive, &entry);
    if (r < ARCHIVE_WARN)
        return describe_failure(decompressor, error);
    if ((archive_format(archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR)
        return error_set(error, -EINVAL, "it is a tar archive. Unpack it, and import the file or the folder");

    decompressor->ended = r == ARCHIVE_EOF;
    *ret = TAKE_PTR(decompressor);
    return 0;
}

void decompressor_free(Decompressor *decompressor) {
    if (!decompressor)
        return;

    archive_read_free(decompressor->archive);
    inflateEnd(&decompressor->gzip);
    closep(&decompressor->fd);
    free(decompressor);
}

static int check_end(Decompressor *decompressor, Error *error) {
    struct archive *archive = decompressor->archive;
    struct archive_entry *entry;

    /* The last filter stands for the descriptor, and the one before it is the outermost compression. */
    int outermost = archive_filter_count(archive) - 2;
    bool is_gzip = outermost >= 0 && archive_filter_code(archive, outermost) == ARCHIVE_FILTER_GZIP;

    /* libarchive takes gzip data that ends within its header for plain data. zlib still waits for more. */
    if (is_gzip ? decompressor->gzip_status != Z_STREAM_END
                : decompressor->gzip_status == Z_OK && decompressor->gzip.total_in >= GZIP_MAGIC_SIZE)
        return error_set(error, -EBADMSG, "its compressed data is cut short or damaged (%s)",
                         decompressor->gzip.msg ?: "it ends too early");
    if (archive_format(archive) != ARCHIVE_FORMAT_ZIP)
        return 0;

    int r = archive_read_next_header(archive, &entry);
    if (r < ARCHIVE_WARN)
        return describe_failure(decompressor, error);
    if (r != ARCHIVE_EOF)
        return error_set(
            error, -EINVAL,
            "it is a zip archive of several files. Unpack it, and import the file or the folder");
    return 0;
}

int decompressor_read(Decompressor *decompressor, Buffer *contents, Error *error) {
    char data[READ_SIZE];

    if (decompressor->ended)
        return 0;

    la_ssize_t size = archive_read_data(decompressor->archive, data, sizeof(data));
    if (size < 0)
        return describe_failure(decompressor, error);
    if (size == 0) {
        decompressor->ended = true;
        return check_end(decompressor, error);
    }

    buffer_append(contents, data, (size_t) size);
    return 1;
}

uint64_t decompressor_offset(const Decompressor *decompressor) {
    return decompressor->offset;
}
