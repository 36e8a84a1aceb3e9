/* SPDX-License-Identifier: Apache-2.0 */

/* Checks each row of api_kinds against the other places that know its kind: the daemon's list of controllers,
 * and the manifests of packaging/kubernetes, as they are built into mysqlopctl. */

#include "api/kind.h"
#include "cmd/mysqlopctl/install/manifests.h"
#include "cmd/mysqlopd/controllers.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "unit/unit.h"

/* A new array of the objects that are installed for this controller alone. */
static Json *controller_manifests(const char *controller) {
    _cleanup_strv_ char **names = strv_split(controller, ",");
    Json *objects = NULL;

    ck_assert_int_eq(manifests_select(&(Selection){.controllers = names}, &objects, NULL), 0);
    return objects;
}

/* A new array of the objects that belong to no controller. */
static Json *shared_manifests(void) {
    Json *objects = NULL;

    ck_assert_int_eq(manifests_select(&(Selection){.shared = true, .in_cluster = true}, &objects, NULL), 0);
    return objects;
}

static bool array_has(Json *array, const char *text) {
    JSON_ARRAY_FOREACH (item, array)
        if (streq(json_as_string(item), text))
            return true;
    return false;
}

static char *resource_group(const KubeResource *resource) {
    const char *slash = strchr(resource->api_version, '/');

    return xstrndup(resource->api_version, slash ? (size_t) (slash - resource->api_version) : 0);
}

/* The rule is a role's or a webhook's. */
static bool rule_covers(Json *rule, const KubeResource *resource) {
    _cleanup_free_ char *group = resource_group(resource);

    return array_has(json_get(rule, "apiGroups"), group) &&
           array_has(json_get(rule, "resources"), resource->plural);
}

/* Whether a role that the objects bind to the daemon allows the verb. The roles for people are not bound. */
static bool daemon_may(Json *objects, const char *verb, const KubeResource *resource) {
    JSON_ARRAY_FOREACH (binding, objects)
        JSON_ARRAY_FOREACH (role, objects) {
            if (!streq(json_get_string(binding, "roleRef", "name"), kube_object_name(role)))
                continue;

            JSON_ARRAY_FOREACH (rule, json_get(role, "rules"))
                if (rule_covers(rule, resource) && array_has(json_get(rule, "verbs"), verb))
                    return true;
        }
    return false;
}

static bool webhook_covers(Json *configuration, const KubeResource *resource) {
    JSON_ARRAY_FOREACH (webhook, json_get(configuration, "webhooks"))
        JSON_ARRAY_FOREACH (rule, json_get(webhook, "rules"))
            if (rule_covers(rule, resource))
                return true;
    return false;
}

START_TEST(a_kind_has_one_controller_unless_it_is_left_out) {
    const ApiKind *kind = &api_kinds[_i];
    _cleanup_free_ const Controller **controllers = NULL;
    int count = 0;

    ck_assert_int_eq(controllers_choose(NULL, &controllers, NULL), 0);
    for (const Controller **controller = controllers; *controller; controller++)
        count += (*controller)->resource == &kind->resource;
    ck_assert_msg(count == !kind->left_out, "all_controllers has %d controllers of %s", count,
                  kind->resource.kind);
}
END_TEST

START_TEST(a_controller_has_a_kind_and_may_watch_all_that_it_caches) {
    _cleanup_free_ const Controller **controllers = NULL;

    ck_assert_int_eq(controllers_choose(NULL, &controllers, NULL), 0);
    for (const Controller **controller = controllers; *controller; controller++) {
        const KubeResource *resource = (*controller)->resource;
        const ApiKind *kind = api_kind_named(resource->kind);

        ck_assert_msg(kind, "api_kinds lacks %s", resource->kind);
        _cleanup_json_ Json *objects = controller_manifests(kind->controller);

        STRV_FOREACH (verb, STRV("list", "watch")) {
            ck_assert_msg(daemon_may(objects, *verb, resource), "rbac/%s.yaml does not allow to %s %s",
                          kind->controller, *verb, resource->plural);
            for (const Kind *const *child = (*controller)->kinds; child && *child; child++)
                ck_assert_msg(daemon_may(objects, *verb, (*child)->resource),
                              "rbac/%s.yaml does not allow to %s %s", kind->controller, *verb,
                              (*child)->resource->plural);
        }
    }
}
END_TEST

START_TEST(a_kind_agrees_with_its_crd) {
    const ApiKind *kind = &api_kinds[_i];
    _cleanup_free_ char *path = xasprintf("packaging/kubernetes/crds/%s.yaml", kind->resource.plural);
    _cleanup_json_ Json *crd = unit_read_yaml(path);
    Json *names = json_get(crd, "spec", "names");
    Json *version = json_object_array_get_idx(json_get(crd, "spec", "versions"), 0);
    Json *spec = json_get(version, "schema", "openAPIV3Schema", "properties", "spec");
    _cleanup_free_ char *api_version =
        xasprintf("%s/%s", json_get_string(crd, "spec", "group"), json_get_string(version, "name"));

    ck_assert_str_eq(kind->resource.api_version, api_version);
    ck_assert_pstr_eq(kind->resource.kind, json_get_string(names, "kind"));
    ck_assert_pstr_eq(kind->resource.plural, json_get_string(names, "plural"));
    ck_assert_uint_eq(json_length(json_get(names, "shortNames")), kind->alias ? 1 : 0);
    ck_assert(!kind->alias || array_has(json_get(names, "shortNames"), kind->alias));
    ck_assert_int_eq(kind->replicas, json_get_int(spec, "properties", "replicas", "default"));
    ck_assert_int_ge(kind->replicas_max, json_get_int(spec, "properties", "replicas", "maximum"));
}
END_TEST

/* A CRD whose kind has no row belongs to no controller. */
START_TEST(a_crd_has_a_kind) {
    _cleanup_json_ Json *objects = shared_manifests();
    Json *crd = json_find(objects, "kind", "CustomResourceDefinition");

    ck_assert_msg(!crd, "api_kinds lacks %s", kube_object_name(crd));
}
END_TEST

/* packaging/generate reads the rows from the text of kind.c. This checks its result against the rows as they
 * are compiled. */
START_TEST(a_webhook_is_called_for_the_kinds_that_it_handles) {
    const ApiKind *kind = &api_kinds[_i];
    _cleanup_json_ Json *objects = shared_manifests();
    bool validated =
        webhook_covers(json_find(objects, "kind", "ValidatingWebhookConfiguration"), &kind->resource);
    bool defaulted =
        webhook_covers(json_find(objects, "kind", "MutatingWebhookConfiguration"), &kind->resource);

    ck_assert_msg(validated == !!kind->validate && defaulted == !!kind->defaulted,
                  "run packaging/generate. The webhooks' rules for %s are stale", kind->resource.kind);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_kind_has_one_controller_unless_it_is_left_out, 0, API_KIND_COUNT);
    tcase_add_test(tests, a_controller_has_a_kind_and_may_watch_all_that_it_caches);
    tcase_add_loop_test(tests, a_kind_agrees_with_its_crd, 0, API_KIND_COUNT);
    tcase_add_test(tests, a_crd_has_a_kind);
    tcase_add_loop_test(tests, a_webhook_is_called_for_the_kinds_that_it_handles, 0, API_KIND_COUNT);
}
