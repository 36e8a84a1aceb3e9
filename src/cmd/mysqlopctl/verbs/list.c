/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/verbs/list.h"

#include "api/kind.h"
#include "api/names.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/output/page.h"
#include "cmd/mysqlopctl/output/render.h"
#include "cmd/mysqlopctl/transport/lookup.h"
#include "cmd/mysqlopctl/transport/open.h"
#include "cmd/mysqlopctl/transport/transport.h"
#include "cmd/mysqlopctl/verbs/daemon-warning.h"

static int run_list(const Options *options, Error *error) {
    _cleanup_json_ Json *views = NULL;
    _cleanup_transport_ Transport *transport = NULL;
    const ApiKind *kind;

    int r = kind_parse(options->arguments[0] ?: KIND_CLUSTER, &kind, error);
    if (r < 0)
        return r;

    r = transport_open(options, &transport, error);
    if (r < 0)
        return r;

    r = transport_list_selected(transport, options, kind, &views, error);
    if (r < 0)
        return r;

    warn_if_no_daemon(transport, WARNING_OUT_OF_DATE);
    if (output_is_data(options)) {
        output_data(options, views);
        return EXIT_FINE;
    }

    _cleanup_page_ Page page = output_page(options);
    Style style = output_style(options);
    if (json_length(views) > 0)
        render_list(&page, kind, views, &style);
    else
        output_none(&page, options, kind, transport->namespace);
    output_show(options, &page);
    return EXIT_FINE;
}

const Verb list_verb = {
    .name = "list",
    .arguments = "[KIND]",
    .summary = "List clusters, or another kind",
    .run = run_list,
    .arguments_max = 1,
    .options = OPTIONS(OPTION_ALL_NAMESPACES),
};
