/* SPDX-License-Identifier: Apache-2.0 */
/* Unpacks the input as a backup's tar stream. Nothing is written to disk. open() and mkdir() are replaced by
 * functions that check that the path stays inside the target directory. */

#include <fcntl.h>
#include <stdio.h>

#include "cmd/mysqlop-backup/format/tar.h"
#include "fuzz.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"

#define DIRECTORY "/fuzz/data"
#define BLOCK 512
#define CHECKSUM_AT 148
#define CHECKSUM_SIZE 8
#define MAGIC_AT 257

int __real_open(const char *path, int flags, mode_t mode);
int __wrap_open(const char *path, int flags, mode_t mode);
int __real_mkdir(const char *path, mode_t mode);
int __wrap_mkdir(const char *path, mode_t mode);
__typeof__(syncfs) __wrap_syncfs;
__typeof__(unpacker_read) __wrap_unpacker_read;

/* libFuzzer opens files too. */
static bool extracting;

static void check_path(const char *path) {
    const char *rest = text_skip_prefix(path, DIRECTORY);

    assert(rest && (!*rest || *rest == '/') && !strstr(rest, "/../") && !text_has_suffix(rest, "/.."));
}

int __wrap_open(const char *path, int flags, mode_t mode) {
    if (!extracting)
        return __real_open(path, flags, mode);

    check_path(path);
    return __real_open("/dev/null", O_WRONLY | O_CLOEXEC, 0);
}

int __wrap_mkdir(const char *path, mode_t mode) {
    if (!extracting)
        return __real_mkdir(path, mode);

    check_path(path);
    return 0;
}

int __wrap_syncfs(int fd) {
    return 0;
}

static Buffer stream;

ssize_t __wrap_unpacker_read(Unpacker *unpacker, const void **ret, Error *error) {
    size_t size = stream.size;

    *ret = stream.data;
    stream.size = 0;
    return (ssize_t) size;
}

/* No mutation of a header would get past its checksum. */
static void header_seal(char *header) {
    unsigned sum = 0;

    memset(header + CHECKSUM_AT, ' ', CHECKSUM_SIZE);
    for (size_t i = 0; i < BLOCK; i++)
        sum += (unsigned char) header[i];
    snprintf(header + CHECKSUM_AT, CHECKSUM_SIZE, "%06o", sum);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    _cleanup_error_ Error error = {};

    buffer_append(&stream, data, size);
    for (size_t at = 0; at + BLOCK <= size; at += BLOCK)
        if (text_skip_prefix(stream.data + at + MAGIC_AT, "ustar"))
            header_seal(stream.data + at);

    extracting = true;
    (void) fuzz_accepted(tar_extract(NULL, DIRECTORY, &error), &error);
    extracting = false;
    buffer_done(&stream);
    return 0;
}
