/* SPDX-License-Identifier: Apache-2.0 */
#include "api/names.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/verbs/verbs.h"

int verb_list(const Options *options, Error *error) {
    _cleanup_json_ Json *views = NULL;
    _cleanup_link_ Link *link = NULL;
    const ViewKind *kind;

    int r = kind_parse(options->arguments[0] ?: KIND_CLUSTER, &kind, error);
    if (r >= 0)
        r = link_open(options, &link, error);
    if (r >= 0)
        r = link_select(link, options, kind, &views, error);
    if (r < 0)
        return r;

    verb_warn_of_daemon(link, "This may be out of date");
    if (output_is_data(options)) {
        output_data(options, views);
        return EXIT_FINE;
    }

    _cleanup_page_ Page page = output_page(options);
    Style style = output_style(options);
    if (json_length(views) > 0)
        render_list(&page, kind, views, &style);
    else
        output_none(&page, options, kind, link->namespace);
    output_show(options, &page);
    return EXIT_FINE;
}
