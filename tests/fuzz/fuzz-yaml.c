/* SPDX-License-Identifier: Apache-2.0 */
/* Reads the input as YAML. What is accepted must be written and read again unchanged. */

#include "fuzz.h"
#include "lib/base/text.h"
#include "lib/base/yaml.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    _cleanup_json_ Json *document = NULL, *again = NULL;
    _cleanup_error_ Error error = {};

    if (!fuzz_accepted(yaml_parse((const char *) data, size, &document, &error), &error))
        return 0;

    _cleanup_free_ char *text = yaml_format(document);
    int r = yaml_parse(text, strlen(text), &again, &error);

    /* Aliases may have brought it close to the cap, and keys that they merged count in full now. */
    assert(r >= 0 ? json_equal(document, again) : strstr(error.message, "expands to too much") != NULL);
    return 0;
}
