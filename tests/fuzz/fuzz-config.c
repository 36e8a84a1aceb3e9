/* SPDX-License-Identifier: Apache-2.0 */
/* Reads the input as mysqlopd.conf. Each assignment, written in quotes, must be read as the same again. */

#include "cmd/mysqlopd/conf-file.h"
#include "fuzz.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

static int on_assignment(const char *key, const char *value, void *userdata, Error *error) {
    assert(*key && !strpbrk(key, " =_") && !strpbrk(value, "\r\n"));
    if (!strchr(value, '"'))
        strv_take(userdata, xasprintf("%s = \"%s\"", key, value));
    return 0;
}

static char *read_assignments(const void *data, size_t size) {
    _cleanup_strv_ char **lines = NULL;
    _cleanup_error_ Error error = {};

    fuzz_set_file(data, size);
    return fuzz_accepted(conf_file_read(FUZZ_FILE, on_assignment, &lines, &error), &error)
               ? strv_join(lines, "\n")
               : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    _cleanup_free_ char *written = read_assignments(data, size);
    _cleanup_free_ char *again = written ? read_assignments(written, strlen(written)) : NULL;

    assert(streq(written, again));
    return 0;
}
