/* SPDX-License-Identifier: Apache-2.0 */
#include "api/apps/application.h"

#include "api/field.h"
#include "api/image.h"
#include "api/names.h"
#include "lib/base/json-cost.h"
#include "lib/base/text.h"

#define SELECTOR_COST_MAX MIB /* thousands of labels */

/* Sets a copy of the value at the path, unless something is there. Does nothing if a parent is not an
 * object. */
static void set_default(Json *object, const char *const *path, Json *value) {
    if (!value || !json_object_is_type(object, json_type_object))
        return;

    if (!json_get(object, *path))
        json_set(object, *path, path[1] ? json_new_object() : json_copy(value));
    if (path[1])
        set_default(json_get(object, *path), path + 1, value);
}

/* The defaults copy a selector up to three times, so a huge one would multiply the memory that a request
 * takes. */
static bool selector_is_small(Json *selector) {
    _cleanup_free_ char *text = json_format(selector);

    return json_cost(text, strlen(text)) <= SELECTOR_COST_MAX;
}

Json *application_spec_defaulted(Json *object) {
    _cleanup_json_ Json *yes = json_boolean(true), *one = json_int(1);
    Json *spec = json_copy(json_get(object, "spec"));
    Json *template = json_get(spec, "template"), *deployment = json_get(template, "spec");

    set_default(spec, STRV("enabled"), yes);
    if (!selector_is_small(json_get(spec, "selector")) ||
        !selector_is_small(json_get(deployment, "selector")))
        return spec;

    set_default(template, STRV("metadata", "labels"), json_get(spec, "selector", "matchLabels"));
    set_default(deployment, STRV("replicas"), one);
    set_default(deployment, STRV("selector"), json_get(spec, "selector"));
    set_default(deployment, STRV("template", "metadata", "labels"),
                json_get(deployment, "selector", "matchLabels"));
    return spec;
}

bool application_is_enabled(Json *object) {
    return json_as_bool(json_get(object, "spec", "enabled"), true);
}

static bool expression_matches(Json *expression, Json *labels) {
    const char *value = json_get_string(labels, strempty(json_get_string(expression, "key")));
    const char *relation = json_get_string(expression, "operator");
    bool listed = false;

    JSON_ARRAY_FOREACH (item, json_get(expression, "values"))
        listed = listed || (value && streq(json_as_string(item), value));

    return (streq(relation, "In") && listed) || (streq(relation, "NotIn") && !listed) ||
           (streq(relation, "Exists") && value) || (streq(relation, "DoesNotExist") && !value);
}

static int check_selector(Json *object, const char *selector_path, const char *labels_path, Error *error) {
    Json *selector = NULL, *labels = NULL;
    size_t terms = 0;

    if (field_json(object, selector_path, json_type_object, &selector, error) < 0 ||
        field_json(object, labels_path, json_type_object, &labels, error) < 0)
        return -EINVAL;

    JSON_OBJECT_FOREACH (label, json_get(selector, "matchLabels")) {
        terms++;
        if (!json_equal(json_get(labels, label.key), label.value))
            return error_set(error, -EINVAL, "%s: does not match %s, which lacks %s=%s", selector_path,
                             labels_path, label.key, strempty(json_object_get_string(label.value)));
    }
    JSON_ARRAY_FOREACH (expression, json_get(selector, "matchExpressions")) {
        terms++;
        if (!expression_matches(expression, labels))
            return error_set(error, -EINVAL, "%s: does not match %s, for which \"%s %s\" is false",
                             selector_path, labels_path, strempty(json_get_string(expression, "key")),
                             strempty(json_get_string(expression, "operator")));
    }
    if (terms == 0)
        return error_set(error, -EINVAL, "%s: must not be empty", selector_path);
    return 0;
}

static int check_template(Json *object, Error *error) {
    Json *pod = json_get(object, "spec", "template", "spec", "template", "spec");

    if (!selector_is_small(json_get(object, "spec", "selector")))
        return error_set(error, -EINVAL, "spec.selector: has too many terms");
    if (!selector_is_small(json_get(object, "spec", "template", "spec", "selector")))
        return error_set(error, -EINVAL, "spec.template.spec.selector: has too many terms");
    if (check_selector(object, "spec.selector", "spec.template.metadata.labels", error) < 0 ||
        check_selector(object, "spec.template.spec.selector", "spec.template.spec.template.metadata.labels",
                       error) < 0)
        return -EINVAL;

    if (json_length(json_get(pod, "containers")) == 0)
        return error_set(error, -EINVAL,
                         "spec.template.spec.template.spec.containers: must list a container");

    STRV_FOREACH (list, STRV("initContainers", "containers")) {
        size_t index = 0;

        JSON_ARRAY_FOREACH (container, json_get(pod, *list)) {
            if (image_check(json_get_string(container, "image"), error) < 0)
                return error_wrap(error, -EINVAL, "spec.template.spec.template.spec.%s[%zu].image", *list,
                                  index);
            index++;
        }
    }
    return 0;
}

static Json *deployment_of_image(Json *name, const char *image) {
    Json *labels = JSON_OBJECT({LABEL_APP, json_ref(name)}, {LABEL_APPLICATION, json_ref(name)});
    Json *container =
        JSON_OBJECT({"name", json_string(CONTAINER_APPLICATION)}, {"image", json_string(image)});
    Json *pod =
        JSON_OBJECT({"metadata", JSON_OBJECT({"labels", json_copy(labels)})},
                            {"spec", JSON_OBJECT({"containers", JSON_ARRAY(container)})});
    Json *selector = JSON_OBJECT({"matchLabels", JSON_OBJECT({LABEL_APPLICATION, json_ref(name)})});

    return JSON_OBJECT(
        {"metadata", JSON_OBJECT({"labels", labels})},
        {"spec", JSON_OBJECT({"replicas", json_int(1)}, {"selector", selector}, {"template", pod})});
}

int application_spec_parse(Json *object, Json **ret_deployment, Error *error) {
    _cleanup_json_ Json *defaulted = JSON_OBJECT({"spec", application_spec_defaulted(object)});
    Json *name = json_get(object, "metadata", "name"), *template = NULL;
    const char *image = NULL;

    if (field_string(defaulted, "spec.image", &image, error) < 0 ||
        field_json(defaulted, "spec.template", json_type_object, &template, error) < 0)
        return -EINVAL;

    if (!image == !template)
        return error_set(error, -EINVAL, "spec: give either image or template");
    if (image && image_check(image, error) < 0)
        return error_wrap(error, -EINVAL, "spec.image");
    if (template && check_template(defaulted, error) < 0)
        return -EINVAL;

    Json *deployment = template ? json_ref(template) : deployment_of_image(name, image);
    set_default(deployment, STRV("metadata", "name"), name);
    *ret_deployment = deployment;
    return 0;
}
