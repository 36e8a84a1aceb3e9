/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/verbs/verbs.h"

int verb_reconcile(const Options *options, Error *error) {
    _cleanup_json_ Json *view = NULL;
    _cleanup_link_ Link *link = NULL;
    _cleanup_free_ char *created = NULL;

    int r = verb_open_resource(options, options->arguments[0], &link, &view, error);
    if (r >= 0)
        r = link->call->change(link, view, &(Change){.type = CHANGE_RECONCILE}, &created, error);
    if (r < 0)
        return r;

    verb_warn_of_daemon(link, "Nothing will happen until a daemon is at work");
    output_result(options, view, "The daemon will look at %s again.", json_get_string(view, "name"));
    return EXIT_FINE;
}
