/* SPDX-License-Identifier: Apache-2.0 */
/* Imports the input as a dump. The first byte chooses the options. */

#include "cmd/mysqlopctl/import/convert.h"
#include "fuzz.h"
#include "lib/base/text.h"
#include "mysql/client/tokens.h"

static void check_tokens(const Buffer *text) {
    _cleanup_tokens_ Tokens tokens = tokens_read(text, false, SIZE_MAX);
    const char *end = text->data;

    for (size_t i = 0; i < tokens.count; i++) {
        _cleanup_free_ char *word = token_text(&tokens, i);

        assert(tokens.items[i].start >= end && strlen(word) <= tokens.items[i].size);
        end = tokens.items[i].start + tokens.items[i].size;
        assert(end <= text->data + text->size);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0)
        return 0;

    const ImportOptions options = {data[0] & 1 ? "shop" : NULL, (char **) STRV("app@%"), data[0] & 2};
    _cleanup_close_ int fd = fuzz_memory_file(data + 1, size - 1);
    _cleanup_import_ Import import = {};
    _cleanup_error_ Error error = {};

    int r = import_open(fd, &options, &import, NULL);
    assert(r >= 0);
    do {
        _cleanup_buffer_ Buffer script = {};

        r = import_next(&import, &script, &error);
        if (r > 0)
            check_tokens(&import.statement.text);
    } while (fuzz_accepted(r, &error) && r > 0);

    assert(r < 0 || import.counts.statements > 0);
    return 0;
}
