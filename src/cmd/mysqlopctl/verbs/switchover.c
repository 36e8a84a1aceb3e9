/* SPDX-License-Identifier: Apache-2.0 */
#include "api/names.h"
#include "cmd/mysqlopctl/verbs/follow.h"

int verb_switchover(const Options *options, Error *error) {
    Change change = {.type = CHANGE_SWITCHOVER, .member = option_value(options, "to")};
    _cleanup_json_ Json *cluster = NULL;
    _cleanup_transport_ Transport *transport = NULL;

    if (change.member && member_name_parse(change.member, NULL, NULL) < 0)
        return error_set(error, -EUSAGE, "--to takes the name of a member, such as %s-1",
                         options->arguments[0]);

    int r = lookup_cluster(options, options->arguments[0], &transport, &cluster, error);
    if (r < 0)
        return r;

    return follow_operation(transport, options, cluster, &change, error);
}
