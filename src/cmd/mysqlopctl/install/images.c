/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/install/images.h"

#include "api/kind.h"
#include "api/mysql/version.h"
#include "api/names.h"
#include "client/view-field.h"
#include "cmd/mysqlopctl/install/manifests.h"
#include "cmd/mysqlopctl/options.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/output/page.h"
#include "cmd/mysqlopctl/output/table.h"
#include "cmd/mysqlopctl/transport/open.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/base/yaml.h"

static void image_list_add(Json *images, const char *image, const char *user) {
    _cleanup_free_ char *name = text_printable(image);

    if (!json_get(images, name))
        json_set(images, name, json_new_array());
    json_append(json_get(images, name), view_string(user));
}

Json *image_list_new(const Options *options) {
    _cleanup_free_ char *stock = version_image(VERSION_DEFAULT);
    Json *images = json_new_object();

    image_list_add(images, operator_image(options), MANAGER_NAME);
    image_list_add(images, stock, "default");
    return images;
}

int image_list_add_resources(Json *images, Transport *transport, const char *namespace, Error *error) {
    ARRAY_FOREACH (kind, api_kinds, API_KIND_COUNT) {
        _cleanup_json_ Json *views = NULL;

        if (!kind->workload)
            continue;

        /* A kind may be missing, and the caller may lack the right to any kind but MySQLCluster. */
        int r = transport_list(transport, kind, namespace, &views, error);
        if (r < 0 && r != -EOPNOTSUPP && (api_kind_is_cluster(kind) || r != -EPERM))
            return r;

        JSON_ARRAY_FOREACH (view, views) {
            _cleanup_free_ char *user =
                kube_key(json_get_string(view, "namespace"), json_get_string(view, "name"));

            JSON_ARRAY_FOREACH (image, json_get(view, "images") ?: json_get(view, "details", "images"))
                image_list_add(images, json_as_string(image), user);
        }
    }
    return 0;
}

static int image_list_add_file(Json *images, const char *path, Error *error) {
    _cleanup_json_ Json *objects = json_new_array();
    _cleanup_free_ char *text = NULL;

    int r = file_read(path, YAML_SIZE_MAX, &text, NULL);
    if (r < 0)
        return error_set(error, -EIO, "cannot read %s: %s", path, strerror(-r));
    r = documents_parse(text, objects, error);
    if (r < 0)
        return error_wrap(error, r, "%s", path);

    JSON_ARRAY_FOREACH (object, objects) {
        const ApiKind *kind = api_kind_find(strempty(json_get_string(object, "kind")));
        if (!kind || !kind->workload)
            continue;

        _cleanup_json_ Json *names = images_view_new(kind, object);
        if (json_length(names) == 0)
            return error_set(error, -EINVAL, "%s: the spec of %s %s is not valid", path, kind->resource.kind,
                             strempty(kube_object_name(object)));
        JSON_ARRAY_FOREACH (image, names)
            image_list_add(images, json_as_string(image), kube_object_name(object));
    }
    return 0;
}

static void print_images(const Options *options, Json *images) {
    _cleanup_json_ Json *views = json_new_array();
    _cleanup_page_ Page page = output_page(options);
    _cleanup_table_ Table table = {};
    bool wide = options->output == OUTPUT_WIDE;

    table_add_headings(&table, STRV("IMAGE", wide ? "NEEDED-BY" : NULL));
    table_end_heading(&table);
    JSON_OBJECT_FOREACH (field, images) {
        _cleanup_strv_ char **users = NULL;

        JSON_ARRAY_FOREACH (user, field.value)
            strv_append(&users, json_as_string(user));
        _cleanup_free_ char *list = strv_join(users, ",");

        json_append(views,
                    JSON_OBJECT({"image", json_string(field.key)}, {"neededBy", json_ref(field.value)}));
        table_add(&table, COLOUR_NONE, "%s", field.key);
        if (wide)
            table_add(&table, COLOUR_NONE, "%s", list);
    }

    page.shorten = false;
    table_print(&table, &page, 0, wide && options->legend);
    if (output_is_data(options))
        output_data(options, views);
    else
        output_show(options, &page);
}

static int add_live_images(const Options *options, Json *images, Error *error) {
    _cleanup_transport_ Transport *transport = NULL;

    /* The list is most needed before Kubernetes has been set up, so it is no error to find no kubeconfig,
     * unless the user has named one. */
    int r = transport_open(options, &transport, error);
    if (r == -ENOKEY && !options->kubeconfig && !options->context) {
        output_note("With no daemon and no kubeconfig, these are only the images of a new installation.");
        return 0;
    }
    if (r < 0)
        return r;

    return image_list_add_resources(images, transport, options->namespace, error);
}

static int run_images(const Options *options, Error *error) {
    _cleanup_json_ Json *images = image_list_new(options);

    STRV_FOREACH (path, options->arguments) {
        int r = image_list_add_file(images, *path, error);
        if (r < 0)
            return r;
    }

    if (!options->arguments[0]) {
        int r = add_live_images(options, images, error);
        if (r < 0)
            return r;
    }

    print_images(options, images);
    return EXIT_FINE;
}

const Verb images_verb = {
    .name = "images",
    .arguments = "[FILE...]",
    .summary = "List the images that the nodes need",
    .run = run_images,
    .arguments_max = SIZE_MAX,
    .options = OPTIONS(OPTION_IMAGE),
};
