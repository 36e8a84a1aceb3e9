/* SPDX-License-Identifier: Apache-2.0 */

/* Follows each field of the CRDs into the pods and the spec hashes. The fields are read from the CRDs, so a
 * new field is tested without an edit here. */

#include "api/pod.h"
#include "controllers/mysql/backup/pod.h"
#include "controllers/mysql/resources/stateful-set.h"
#include "controllers/redis/resources/children.h"
#include "lib/base/text.h"
#include "lib/runtime/compare.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

#define MYSQL_CRD "packaging/kubernetes/crds/mysqlclusters.yaml"
#define REDIS_CRD "packaging/kubernetes/crds/redisclusters.yaml"

/* The values that are tried for each field, besides those of its enum. A field gets the values of its type
 * that the parser accepts. Add a value here if a new field accepts none. */
#define SAMPLES                                                                    \
    "[true, false, 1, 2, 3, 8, 1000, x, '8.0', 500m, 512Mi, 2Gi, 5s, {hz: '20'}, " \
    "[x], [{name: x}]]"

/* These are valid only together with another field. */
#define DEPENDENT_FIELDS \
    STRV("nodePort", "externalTrafficPolicy", "loadBalancerSourceRanges", "loadBalancerClass", "volumeMounts")

/* The fields of api/mysql/pod-extras.h, which only a MySQLCluster's spec.pod may have. */
#define MEMBER_FIELDS STRV("env", "volumes", "volumeMounts", "sidecars", "initContainers")

/* These return a new pod template for the resource, or NULL if its spec is refused. */

static Json *mysql_template(Json *object) {
    _cleanup_cluster_spec_ ClusterSpec spec = {};

    if (cluster_spec_parse(object, &spec, NULL) < 0)
        return NULL;

    _cleanup_json_ Json *set = stateful_set("ns", "db", &spec, "agent", spec.replicas);
    return json_ref(json_get(set, "spec", "template"));
}

#if WITH_REDIS
static Json *redis_template(Json *object) {
    _cleanup_redis_spec_ RedisSpec spec = {};

    if (redis_spec_parse(object, &spec, NULL) < 0)
        return NULL;

    _cleanup_json_ Json *set = redis_stateful_set(object, &spec, "agent", (int) spec.replicas);
    return json_ref(json_get(set, "spec", "template"));
}
#endif

static Json *backup_template(Json *object) {
    _cleanup_cluster_spec_ ClusterSpec cluster = {};
    _cleanup_backup_spec_ BackupSpec backup = {};

    if (cluster_spec_parse(object, &cluster, NULL) < 0 || backup_spec_parse(object, &backup, NULL) < 0)
        return NULL;

    const BackupContext context = {"ns", "db", &cluster, &backup, .tools_image = "tools"};
    return backup_pod_begin(&context, TASK_ARCHIVE).template;
}

static const struct PodKind {
    const char *crd;
    const char *settings; /* the path of the pod settings, below spec */
    Json *(*template)(Json *object);
    const char *hash_annotation; /* NULL for pods that Kubernetes itself replaces after a change */
} pod_kinds[] = {
    {MYSQL_CRD, "pod", mysql_template, ANNOTATION_SPEC_HASH},
    {MYSQL_CRD, "backup.pod", backup_template},
#if WITH_REDIS
    {REDIS_CRD, "pod", redis_template, REDIS_ANNOTATION_SPEC_HASH},
#endif
};

/* A new reference to the schema of the field at this path below spec. An empty path gives spec itself. */
static Json *read_schema(const char *file, const char *path) {
    _cleanup_json_ Json *crd = unit_read_yaml(file);
    _cleanup_strv_ char **keys = strv_split(path, ".");
    Json *version = json_object_array_get_idx(json_get(crd, "spec", "versions"), 0);
    Json *schema = json_get(version, "schema", "openAPIV3Schema", "properties", "spec");

    STRV_FOREACH (key, keys)
        schema = json_get(schema, "properties", *key);
    ck_assert_ptr_nonnull(schema);
    return json_ref(schema);
}

/* A new resource whose spec sets only the field at this path. A NULL value sets nothing. */
static Json *object_with(const char *path, Json *value) {
    _cleanup_strv_ char **keys = strv_split(path, ".");
    Json *object = from_yaml("{metadata: {name: db, namespace: ns}}"), *spec = json_ref(value);

    for (size_t i = strv_length(keys); spec && i > 0; i--)
        spec = JSON_OBJECT({keys[i - 1], spec});
    json_set(object, "spec", spec);
    return object;
}

static const char *schema_type_name(json_type type) {
    return type == json_type_int ? "integer" : json_type_to_name(type);
}

/* A new array of values for a field with this schema. A field without a type is an int-or-string. */
static Json *samples_for(Json *schema) {
    if (json_get(schema, "enum"))
        return json_ref(json_get(schema, "enum"));

    _cleanup_json_ Json *all = from_yaml(SAMPLES);
    const char *type = json_get_string(schema, "type") ?: "string";
    Json *samples = json_new_array();

    JSON_ARRAY_FOREACH (sample, all)
        if (streq(schema_type_name(json_object_get_type(sample)), type))
            json_append(samples, json_ref(sample));
    return samples;
}

START_TEST(the_crd_and_the_table_have_the_same_pod_fields) {
    const struct PodKind *kind = &pod_kinds[_i];
    _cleanup_json_ Json *schema = read_schema(kind->crd, kind->settings);
    _cleanup_json_ Json *left = json_copy(json_get(schema, "properties"));

    ARRAY_FOREACH (field, pod_fields, pod_fields_count) {
        Json *property = json_get(left, field->name);

        ck_assert_msg(property, "%s lacks spec.%s.%s", kind->crd, kind->settings, field->name);
        ck_assert_pstr_eq(json_get_string(property, "type"), schema_type_name(field->type));
        ck_assert_msg(!json_get(property, "default"), "a default for %s would restart existing clusters",
                      field->name);
        json_set(left, field->name, NULL);
    }
    STRV_FOREACH (name, MEMBER_FIELDS)
        if (kind->template == mysql_template)
            json_set(left, *name, NULL);
    JSON_OBJECT_FOREACH (property, left)
        ck_abort_msg("pod_fields lacks spec.%s.%s of %s", kind->settings, property.key, kind->crd);
}
END_TEST

/* This fails for a `merged` field that no code merges, and for a field that a controller overwrites. */
START_TEST(each_pod_field_reaches_the_pod) {
    const struct PodKind *kind = &pod_kinds[_i];

    ARRAY_FOREACH (field, pod_fields, pod_fields_count) {
        _cleanup_free_ char *path = xasprintf("%s.%s", kind->settings, field->name);
        _cleanup_json_ Json *schema = read_schema(kind->crd, path), *samples = samples_for(schema);

        ck_assert_uint_gt(json_length(samples), 0);
        JSON_ARRAY_FOREACH (sample, samples) {
            _cleanup_json_ Json *object = object_with(path, sample), *template = kind->template(object);
            Json *found =
                json_get(template, "spec", field->name) ?: json_get(template, "metadata", field->name);

            ck_assert_msg(field->merged ? compare_covers(found, sample) : json_equal(found, sample),
                          "spec.%s does not reach the pod", path);
        }
    }
}
END_TEST

/* Sets the field to one sample after the other, and compares each pod with the pod of an empty spec. */
static void check_hash_covers_field(const struct PodKind *kind, const char *path, Json *schema) {
    _cleanup_json_ Json *empty = object_with(path, NULL), *before = kind->template(empty);
    _cleanup_json_ Json *samples = samples_for(schema);
    const char *hash = json_get_string(before, "metadata", "annotations", kind->hash_annotation);
    bool accepted = false;

    ck_assert_ptr_nonnull(hash);
    JSON_ARRAY_FOREACH (sample, samples) {
        _cleanup_json_ Json *object = object_with(path, sample), *after = kind->template(object);
        if (!after)
            continue;

        accepted = true;
        ck_assert_msg(
            json_equal(before, after) ||
                !streq(hash, json_get_string(after, "metadata", "annotations", kind->hash_annotation)),
            "spec%s of %s changes the pod and not the spec hash, so it would never be rolled out", path,
            kind->crd);
    }
    ck_assert_msg(accepted, "SAMPLES has no valid value for spec%s of %s", path, kind->crd);
}

static void check_hash_covers_schema(const struct PodKind *kind, const char *path, Json *schema) {
    if (!json_get(schema, "properties"))
        return check_hash_covers_field(kind, path, schema);

    JSON_OBJECT_FOREACH (property, json_get(schema, "properties")) {
        _cleanup_free_ char *inner = xasprintf("%s.%s", path, property.key);

        if (!strv_contains(DEPENDENT_FIELDS, property.key))
            check_hash_covers_schema(kind, inner, property.value);
    }
}

/* Each field is set alone. So this misses a field that reaches the pod only together with another one. */
START_TEST(a_field_that_changes_the_pod_changes_the_spec_hash) {
    const struct PodKind *kind = &pod_kinds[_i];
    _cleanup_json_ Json *schema = read_schema(kind->crd, "");

    if (kind->hash_annotation)
        check_hash_covers_schema(kind, "", schema);
}
END_TEST

START_TEST(a_mount_changes_the_spec_hash) {
    _cleanup_json_ Json *object = from_yaml("{metadata: {name: db}, spec: {pod: {volumes: [{name: a}]}}}");
    _cleanup_json_ Json *before = mysql_template(object);

    json_set(json_get(object, "spec", "pod"), "volumeMounts", from_yaml("[{name: a, mountPath: /a}]"));
    _cleanup_json_ Json *after = mysql_template(object);
    ck_assert_str_ne(json_get_string(before, "metadata", "annotations", ANNOTATION_SPEC_HASH),
                     json_get_string(after, "metadata", "annotations", ANNOTATION_SPEC_HASH));
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, a_mount_changes_the_spec_hash);
    tcase_add_loop_test(tests, the_crd_and_the_table_have_the_same_pod_fields, 0, ELEMENTSOF(pod_kinds));
    tcase_add_loop_test(tests, each_pod_field_reaches_the_pod, 0, ELEMENTSOF(pod_kinds));
    tcase_add_loop_test(tests, a_field_that_changes_the_pod_changes_the_spec_hash, 0, ELEMENTSOF(pod_kinds));
}
