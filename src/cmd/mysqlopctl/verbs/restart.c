/* SPDX-License-Identifier: Apache-2.0 */
#include "api/names.h"
#include "cmd/mysqlopctl/verbs/follow.h"

int verb_restart(const Options *options, Error *error) {
    Change change = {.type = CHANGE_RESTART, .member = option_value(options, "member")};
    _cleanup_json_ Json *cluster = NULL;
    _cleanup_transport_ Transport *transport = NULL;

    if (change.member && member_name_parse(change.member, NULL, NULL) < 0)
        return error_set(error, -EUSAGE, "--member takes the name of a member, such as %s-1",
                         options->arguments[0]);

    int r = lookup_cluster(options, options->arguments[0], &transport, &cluster, error);
    return r < 0 ? r : follow_operation(transport, options, cluster, &change, error);
}
