/* SPDX-License-Identifier: Apache-2.0 */
/* Reads the input as an answer of S3's, and as a text that is escaped for a request. */

#include "cmd/mysqlop-backup/store/xml.h"
#include "fuzz.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

static void check_element(Json *element) {
    assert(json_as_string(element) || json_object_object_length(element) > 0);

    JSON_OBJECT_FOREACH (children, element) {
        assert(xml_child(element, children.key));
        JSON_ARRAY_FOREACH (child, children.value)
            check_element(child);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    _cleanup_json_ Json *document = xml_parse((const char *) data, size);
    _cleanup_free_ char *text = fuzz_text(data, size), *escaped = xml_escape(text);
    _cleanup_free_ char *wrapped = xasprintf("<a>%s</a>", escaped);
    _cleanup_json_ Json *again = xml_parse(wrapped, strlen(wrapped));

    if (document)
        check_element(document);

    /* XML has no way to write some characters, and changes a carriage return. */
    assert(!again || strchr(text, '\r') || streq(xml_text(again, "a"), text));
    return 0;
}
