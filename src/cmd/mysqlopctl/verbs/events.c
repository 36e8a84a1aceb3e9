/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/verbs/events.h"

#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/output/page.h"
#include "cmd/mysqlopctl/output/render.h"
#include "cmd/mysqlopctl/transport/lookup.h"
#include "cmd/mysqlopctl/transport/transport.h"

static int run_events(const Options *options, Error *error) {
    _cleanup_json_ Json *view = NULL, *events = NULL;
    _cleanup_page_ Page page = output_line_page(options);
    _cleanup_transport_ Transport *transport = NULL;

    int r = lookup_resource(options, options->arguments[0], &transport, &view, error);
    if (r < 0)
        return r;

    r = transport->ops->list_events(transport, view, &events, error);
    if (r < 0)
        return r;

    if (output_is_data(options)) {
        output_data(options, events);
        return EXIT_FINE;
    }

    render_events(&page, events);
    if (json_length(events) == 0 && options->legend)
        page_line(&page, COLOUR_NONE, "%s has no events. Kubernetes usually keeps them for an hour.",
                  json_get_string(view, "name"));
    output_show(options, &page);
    return EXIT_FINE;
}

const Verb events_verb = {
    .name = "events",
    .arguments = "RESOURCE",
    .summary = "Show the Events of a resource and its pods",
    .run = run_events,
    .arguments_min = 1,
    .arguments_max = 1,
};
