/* SPDX-License-Identifier: Apache-2.0 */
#include <sys/mman.h>

#include "fuzz.h"
#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/file.h"
#include "lib/base/random.h"
#include "lib/base/text.h"

__typeof__(file_read) __wrap_file_read;
__typeof__(random_bytes) __wrap_random_bytes;
__typeof__(random_below) __wrap_random_below;

static const void *file_data;
static size_t file_size;

void fuzz_set_file(const void *data, size_t size) {
    file_data = data;
    file_size = size;
}

int __wrap_file_read(const char *path, size_t limit, char **ret, size_t *ret_size) {
    _cleanup_buffer_ Buffer contents = {};

    if (streq(path, FUZZ_FILE))
        buffer_append(&contents, file_data, file_size);
    else if (streq(path, FUZZ_TOKEN_FILE))
        buffer_puts(&contents, "token\n");
    else
        return -ENOENT;

    if (contents.size > limit)
        return -EFBIG;
    if (ret_size)
        *ret_size = contents.size;
    *ret = buffer_steal(&contents);
    return 0;
}

/* No randomness, so that a run depends only on libFuzzer's seed. */
void __wrap_random_bytes(void *data, size_t size) {
    memset(data, 0x5a, size);
}

uint64_t __wrap_random_below(uint64_t limit) {
    return limit / 2;
}

int fuzz_memory_file(const void *data, size_t size) {
    int fd = memfd_create("input", MFD_CLOEXEC);

    if (fd < 0 || fd_write_all(fd, data, size) < 0 || lseek(fd, 0, SEEK_SET) < 0)
        abort();
    return fd;
}

char *fuzz_text(const uint8_t *data, size_t size) {
    return xstrndup((const char *) data, size);
}

Json *fuzz_json(const uint8_t *data, size_t size) {
    Json *json = NULL;

    return json_parse((const char *) data, size, &json, NULL) < 0 ? NULL : json;
}

bool fuzz_accepted(int r, Error *error) {
    assert(r >= 0 || !isempty(error->message));
    error_done(error);
    return r >= 0;
}
