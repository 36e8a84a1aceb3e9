/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/verbs/show.h"

#include "api/kind.h"
#include "client/dbus.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/output/page.h"
#include "cmd/mysqlopctl/suggest.h"
#include "cmd/mysqlopctl/transport/lookup.h"
#include "cmd/mysqlopctl/transport/transport.h"
#include "cmd/mysqlopctl/verbs/daemon-warning.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

static void flatten(Json *properties, const char *path, Json *value);

/* In the path, an element of an array is named by its "name" (a member) or its "type" (a condition). An array
 * of strings becomes one property, with spaces between the strings. */
static void flatten_array(Json *properties, const char *path, Json *array) {
    _cleanup_strv_ char **words = NULL;

    JSON_ARRAY_FOREACH (item, array) {
        if (json_as_string(item)) {
            strv_append(&words, json_as_string(item));
            continue;
        }

        const char *key = json_get(item, "name") ? "name" : "type";
        _cleanup_free_ char *inner = xasprintf("%s.%s", path, strempty(json_get_string(item, key)));
        _cleanup_json_ Json *rest = json_copy(item);
        json_set(rest, key, NULL);
        flatten(properties, inner, rest);
    }

    if (words || json_length(array) == 0) {
        _cleanup_free_ char *joined = strv_join(words, " ");
        json_set(properties, path, json_string(joined));
    }
}

static void flatten(Json *properties, const char *path, Json *value) {
    if (json_object_is_type(value, json_type_array))
        flatten_array(properties, path, value);
    else if (!json_object_is_type(value, json_type_object))
        json_set(properties, path, json_string(json_object_get_string(value)));
    else
        JSON_OBJECT_FOREACH (field, value) {
            _cleanup_free_ char *name = bus_name_from_key(field.key);
            _cleanup_free_ char *inner = xasprintf("%s%s%s", path, *path ? "." : "", name);

            flatten(properties, inner, field.value);
        }
}

static int print_one(Json *properties, const char *name, Error *error) {
    Suggestion suggestion = {.typed = name};

    if (json_get(properties, name)) {
        puts(json_get_string(properties, name));
        return EXIT_FINE;
    }

    JSON_OBJECT_FOREACH (field, properties)
        suggestion_offer(&suggestion, field.key);
    if (suggestion.best)
        return error_set(error, -ENOENT, "there is no property %s; did you mean %s?", name, suggestion.best);
    return error_set(error, -ENOENT, "there is no property %s", name);
}

static int run_show(const Options *options, Error *error) {
    _cleanup_json_ Json *view = NULL, *properties = json_new_object();
    _cleanup_page_ Page page = output_page(options);
    _cleanup_transport_ Transport *transport = NULL;
    const char *wanted = option_value(options, "property");

    if (wanted && output_is_data(options))
        return error_set(error, -EUSAGE, "--property prints plain text, and does not go with --output");

    int r = lookup_resource(options, options->arguments[0], &transport, &view, error);
    if (r < 0)
        return r;

    warn_if_no_daemon(transport, WARNING_OUT_OF_DATE);
    if (output_is_data(options)) {
        output_data(options, view);
        return EXIT_FINE;
    }

    json_set(properties, "Kind", json_string(api_kind_of(view)->resource.kind));
    flatten(properties, "", view);
    if (wanted)
        return print_one(properties, wanted, error);

    JSON_OBJECT_FOREACH (field, properties) {
        page_literal(&page, COLOUR_NONE, "%s=%s", field.key, json_as_string(field.value));
        page_newline(&page);
    }
    output_show(options, &page);
    return EXIT_FINE;
}

const Verb show_verb = {
    .name = "show",
    .arguments = "RESOURCE",
    .summary = "Print every property",
    .run = run_show,
    .arguments_min = 1,
    .arguments_max = 1,
    .options = OPTIONS({"property", "PROPERTY", "Print only the value of this one"}),
};
