/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/random.h"

#include <sys/random.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

void random_bytes(void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t n = getrandom((uint8_t *) data + done, size - done, 0);

        if (n >= 0)
            done += (size_t) n;
        else if (errno != EINTR)
            abort(); /* getrandom() is missing only on kernels too old for Kubernetes */
    }
}

uint64_t random_below(uint64_t limit) {
    uint64_t value = 0;

    random_bytes(&value, sizeof(value));
    return limit > 0 ? value % limit : 0;
}

char *random_hex(size_t size) {
    _cleanup_free_ uint8_t *bytes = new0(uint8_t, size);

    random_bytes(bytes, size);
    return text_hex(bytes, size);
}
