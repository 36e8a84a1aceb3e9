/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/verbs/follow.h"

int verb_rebuild(const Options *options, Error *error) {
    Change change = {.type = CHANGE_REBUILD, .member = options->arguments[0]};
    _cleanup_json_ Json *cluster = NULL;
    _cleanup_link_ Link *link = NULL;

    int r = verb_open_member(options, change.member, &link, &cluster, error);
    if (r < 0)
        return r;

    /* The daemon goes ahead only when the others hold every acknowledged write, so a script is not asked. */
    if (!options->yes && isatty(STDIN_FILENO)) {
        output_note("The volume of %s in namespace %s will be deleted, and the member cloned afresh.",
                    change.member, link->namespace);
        r = output_confirm(options, "Rebuild it?", error);
        if (r < 0)
            return r;
    }
    return follow_operation(link, options, cluster, &change, error);
}
