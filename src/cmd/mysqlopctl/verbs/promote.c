/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/verbs/follow.h"

int verb_promote(const Options *options, Error *error) {
    Change change = {.type = CHANGE_PROMOTE, .member = options->arguments[0], .accept_data_loss = true};
    _cleanup_json_ Json *cluster = NULL;
    _cleanup_transport_ Transport *transport = NULL;

    if (!option_is_set(options, "accept-data-loss"))
        return error_set(
            error, -EUSAGE,
            "promote can lose acknowledged writes, and needs --accept-data-loss; switchover loses none");

    int r = lookup_member(options, change.member, &transport, &cluster, error);
    if (r < 0)
        return r;

    output_note(
        "%s in namespace %s will become the primary with the data that it has. Acknowledged writes that "
        "only other members hold will be lost.",
        change.member, transport->namespace);
    output_note(
        "This cannot fence a primary that is unreachable. If the old one may still be running, stop it first, "
        "or it may go on taking writes that will be lost too.");

    r = output_confirm(options, "Promote it?", error);
    return r < 0 ? r : follow_operation(transport, options, cluster, &change, error);
}
