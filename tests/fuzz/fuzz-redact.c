/* SPDX-License-Identifier: Apache-2.0 */
/* Redacts the input, as the last statement of a slow query log and as a line of the error log. */

#include <string.h>

#include "fuzz.h"
#include "lib/base/alloc.h"
#include "mysql/server/redact.h"

#define HEADER                                         \
    "# Time: 2030-01-31T14:30:00.123456Z\n"            \
    "# User@Host: app[app] @  [10.0.0.1]  Id:    12\n" \
    "# Query_time: 11.000000\n"                        \
    "SET timestamp=1896100200;\n"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    _cleanup_buffer_ Buffer piece = {}, out = {};
    _cleanup_free_ char *line = fuzz_text(data, size);

    buffer_puts(&piece, HEADER);
    buffer_append(&piece, data, size);
    buffer_puts(&piece, ";\n");

    size_t used = redact_slow_log(&piece, (TimeSpan){0, USEC_INFINITY}, &out);
    assert(used > 0 && used <= piece.size);

    /* Only a header can have a quote, since no string is passed on. */
    if (!memmem(data, size, "# Time: ", strlen("# Time: ")))
        assert(!memchr(out.data, '\'', out.size) && !memchr(out.data, '"', out.size));

    free(redact_error_line(&(ErrorLogState){}, line));
    return 0;
}
