/* SPDX-License-Identifier: Apache-2.0 */
/* Parses the input as JSON. The tree must take no more memory than json_cost() has predicted. */

#include <sanitizer/allocator_interface.h>

#include "fuzz.h"
#include "lib/base/json-cost.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    _cleanup_json_ Json *json = NULL;
    size_t before = __sanitizer_get_current_allocated_bytes();

    if (json_parse((const char *) data, size, &json, NULL) >= 0)
        assert(__sanitizer_get_current_allocated_bytes() <= before + json_cost((const char *) data, size));
    return 0;
}
