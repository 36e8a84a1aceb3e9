/* SPDX-License-Identifier: Apache-2.0 */
/* Reads the input as a document with a checksum, and as the name of a segment. Since no mutation would get
 * past the checksum, it also reads the input as the bare content of a manifest, and of drills.json. What is
 * accepted must be written and read again unchanged. */

#include "cmd/mysqlop-backup/format/findings.h"
#include "cmd/mysqlop-backup/format/manifest.h"
#include "cmd/mysqlop-backup/format/segment.h"
#include "fuzz.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

static void check_manifest(const Manifest *manifest) {
    _cleanup_json_ Json *written = manifest_to_json(manifest), *opened = NULL;
    _cleanup_free_ char *text = document_serialize(json_copy(written));
    _cleanup_manifest_ Manifest again = {};

    json_unref(manifest_describe(manifest));
    ARRAY_FOREACH (piece, manifest->pieces.items, manifest->pieces.count)
        assert(!strchr(piece->name, '/') && piece->name[0] != '.');

    /* An escape can spell text that is not UTF-8. */
    if (document_parse(text, strlen(text), &opened, NULL) < 0 || manifest_from_json(opened, &again, NULL) < 0)
        return;
    assert(gtid_set_equal(&manifest->gtids, &again.gtids) && manifest->time == again.time &&
           manifest_size(manifest) == manifest_size(&again));
}

static void check_findings(Json *content) {
    _cleanup_(findings_done) Findings findings = {}, again = {};

    if (findings_from_json(content, &findings, NULL) < 0)
        return;

    _cleanup_json_ Json *written = findings_to_json(&findings);
    json_unref(findings_describe(&findings));
    assert(findings_from_json(written, &again, NULL) >= 0);
    assert(findings.backup_count == again.backup_count && findings.barrier_count == again.barrier_count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    _cleanup_json_ Json *opened = NULL, *content = NULL;
    _cleanup_free_ char *name = xstrndup((const char *) data, size);
    _cleanup_manifest_ Manifest manifest = {};
    Segment segment;

    (void) document_parse((const char *) data, size, &opened, NULL);

    if (segment_from_name(name, &segment)) {
        _cleanup_free_ char *key = segment_key("0123456789abcdef", &segment);

        assert(key_is_valid(key) && text_has_suffix(key, name));
    }

    if (json_parse((const char *) data, size, &content, NULL) >= 0 &&
        manifest_from_json(content, &manifest, NULL) >= 0)
        check_manifest(&manifest);
    check_findings(content);
    return 0;
}
