/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/file.h"

#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <sys/sendfile.h>

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/error.h"
#include "lib/base/text.h"

int file_read(const char *path, size_t limit, char **ret, size_t *ret_size) {
    _cleanup_buffer_ Buffer buffer = {};

    _cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return errno_negative();

    for (;;) {
        char chunk[4096];
        ssize_t n = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)));

        if (n < 0)
            return errno_negative();
        if (n == 0)
            break;
        if (buffer.size + (size_t) n > limit)
            return -EFBIG;
        buffer_append(&buffer, chunk, (size_t) n);
    }

    if (ret_size)
        *ret_size = buffer.size;
    *ret = buffer_steal(&buffer);
    return 0;
}

int fd_write_all(int fd, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t n = TEMP_FAILURE_RETRY(write(fd, (const uint8_t *) data + done, size - done));

        if (n < 0)
            return errno_negative();
        done += (size_t) n;
    }
    return 0;
}

int fd_copy(int from, uint64_t offset, uint64_t size, int to) {
    for (off_t position = (off_t) offset; size > 0;) {
        ssize_t n = TEMP_FAILURE_RETRY(sendfile(to, from, &position, MIN(size, 1U << 30)));

        if (n <= 0)
            return n < 0 ? errno_negative() : -ENODATA;
        size -= (uint64_t) n;
    }
    return 0;
}

static int write_and_rename(int fd, const void *data, size_t size, const char *from, const char *to) {
    int r = fd_write_all(fd, data, size);
    if (r < 0)
        return r;
    if (fsync(fd) < 0 || rename(from, to) < 0)
        return errno_negative();
    return 0;
}

int file_write_atomic(const char *path, const void *data, size_t size, mode_t mode) {
    _cleanup_free_ char *temporary = xasprintf("%s.new", path);

    /* A temporary file left by an earlier attempt would keep its old mode. */
    unlink(temporary);
    _cleanup_close_ int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return errno_negative();

    int r = write_and_rename(fd, data, size, temporary, path);
    if (r < 0) {
        unlink(temporary);
        return r;
    }
    return path_sync_parent(path);
}

int path_sync(const char *path) {
    _cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0 || fsync(fd) < 0)
        return errno_negative();
    return 0;
}

int path_sync_parent(const char *path) {
    _cleanup_free_ char *copy = xstrdup(path);

    return path_sync(dirname(copy));
}

int directory_sync(const char *path, const char *prefix) {
    _cleanup_(closedirp) DIR *directory = opendir(path);
    if (!directory)
        return errno_negative();

    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (entry->d_name[0] == '.' || !text_skip_prefix(entry->d_name, prefix))
            continue;

        _cleanup_free_ char *file = xasprintf("%s/%s", path, entry->d_name);
        int r = path_sync(file);
        if (r < 0 && r != -ENOENT) /* the directory's owner may be removing files meanwhile */
            return r;
    }
    return path_sync(path);
}

bool path_exists(const char *path) {
    return access(path, F_OK) == 0;
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *position) {
    return remove(path);
}

int tree_remove(const char *path) {
    if (nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) < 0 && errno != ENOENT)
        return errno_negative();
    return 0;
}
