/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/verbs/verbs.h"

int verb_reconcile(const Options *options, Error *error) {
    _cleanup_json_ Json *view = NULL;
    _cleanup_transport_ Transport *transport = NULL;
    _cleanup_free_ char *created = NULL;

    int r = lookup_resource(options, options->arguments[0], &transport, &view, error);
    if (r >= 0)
        r = transport->ops->request_change(transport, view, &(Change){.type = CHANGE_RECONCILE}, &created,
                                           error);
    if (r < 0)
        return r;

    warn_if_no_daemon(transport, "Nothing will happen until a daemon is at work");
    output_result(options, view, "The daemon will look at %s again.", json_get_string(view, "name"));
    return EXIT_FINE;
}
