/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/verbs/follow.h"

int verb_rebuild(const Options *options, Error *error) {
    Change change = {.type = CHANGE_REBUILD, .member = options->arguments[0]};
    _cleanup_json_ Json *cluster = NULL;
    _cleanup_transport_ Transport *transport = NULL;

    int r = lookup_member(options, change.member, &transport, &cluster, error);
    if (r < 0)
        return r;

    /* The daemon goes ahead only when the others hold every acknowledged write, so a script is not asked. */
    if (!options->yes && isatty(STDIN_FILENO)) {
        output_note("The volume of %s in namespace %s will be deleted, and the member cloned afresh.",
                    change.member, transport->namespace);
        r = output_confirm(options, "Rebuild it?", error);
        if (r < 0)
            return r;
    }
    return follow_operation(transport, options, cluster, &change, error);
}
