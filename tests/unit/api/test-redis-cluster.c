/* SPDX-License-Identifier: Apache-2.0 */
#include "api/redis/cluster.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

static RedisSpec parse(const char *spec, const char *status) {
    _cleanup_json_ Json *object =
        from_yaml("{metadata: {name: cache}, spec: {%s}, status: {%s}}", spec, status);
    _cleanup_error_ Error error = {};
    RedisSpec parsed = {};

    ck_assert_msg(redis_spec_parse(object, &parsed, &error) == 0, "%s", error.message);
    return parsed;
}

START_TEST(an_empty_spec_is_three_shards_with_one_replica_each) {
    _cleanup_redis_spec_ RedisSpec spec = parse("", "");

    ck_assert_uint_eq(spec.replicas, 6);
    ck_assert_uint_eq(spec.replicas_per_shard, 1);
    ck_assert_str_eq(spec.image, "redis:" REDIS_VERSION_DEFAULT);
    ck_assert(strstr(spec.config, "appendonly \"yes\"\n"));
    ck_assert(strstr(spec.config, "maxmemory \"644245080\"\n"));
}
END_TEST

static const struct {
    const char *spec, *status, *image;
    bool valkey;
} images[] = {
    {"", "version: '7.2'", "redis:7.2"},
    {"version: '8'", "version: '7.2', members: [{version: 8.6.2}]", "redis:8"},
    {"version: 7.4.1", "members: [{version: 7.4.7}, {}]", "redis:7.4.1"},
    {"image: 'valkey/valkey:9.1'", "", "valkey/valkey:9.1", true},
    {"image: 'valkey.example/redis:7'", "", "valkey.example/redis:7"},
};

START_TEST(the_image_follows_spec_then_status) {
    _cleanup_redis_spec_ RedisSpec spec = parse(images[_i].spec, images[_i].status);

    ck_assert_str_eq(spec.image, images[_i].image);
    ck_assert_int_eq(spec.valkey, images[_i].valkey);
}
END_TEST

START_TEST(an_option_is_one_quoted_argument_and_replaces_the_default) {
    _cleanup_redis_spec_ RedisSpec spec = parse("config: {maxmemory: 5, logfile: 'a \"b\" \\n #'}", "");

    ck_assert(strstr(spec.config, "maxmemory \"5\"\n") && !strstr(spec.config, "644245080"));
    ck_assert(strstr(spec.config, "logfile \"a \\\"b\\\" \\\\n #\"\n"));
}
END_TEST

static const char *const refusals[][2] = {
    {"replicas: 7", "spec.replicas: does not divide into shards; the nearest valid sizes are 6 and 8"},
    {"replicas: 10, replicasPerShard: 2", "the nearest valid sizes are 9 and 12"},
    {"replicas: 5", "spec.replicas: is too few for three shards; the nearest valid size is 6"},
    {"replicas: 122", "spec.replicas: must be from 1 to 120"},
    {"version: '6.2'", "spec.version: must be 7.0 or later"},
    {"version: latest", "spec.version: \"latest\" is not a version"},
    {"version: '7.2'", "spec.version: members run 7.4.7"},
    {"storage: 512m", "spec.storage: "},
    {"deletionPolicy: Keep", "spec.deletionPolicy: "},
    {"resources: {limits: {memory: 512m}}", "spec.resources.limits.memory: "},
    {"config: {masterauth: x}", "spec.config: masterauth is set by mysqlop"},
    {"config: {cluster-announce-port: 1}", "is set by mysqlop"},
    {"config: {Port: 1}", "is not the lower-case name"},
    {"config: {'a port': 1}", "is not the lower-case name"},
    {"config: {loglevel: \"a\\nport 1\"}", "spec.config.loglevel: "},
    {"config: {appendonly: 'no'}", "appendonly must stay"},
    {"pod: {labels: {app: x}}", "spec.pod.labels: app is set"},
    {"pod: {annotations: {cache.example.com/config: x}}", "spec.pod.annotations: "},
};

START_TEST(bad_input_is_named) {
    _cleanup_json_ Json *object = from_yaml(
        "{metadata: {name: cache}, spec: {%s}, status: {members: [{version: 7.4.7}]}}", refusals[_i][0]);
    _cleanup_error_ Error error = {};
    RedisSpec spec;

    ck_assert_int_eq(redis_spec_parse(object, &spec, &error), -EINVAL);
    ck_assert_msg(strstr(error.message, refusals[_i][1]), "%s", error.message);
}
END_TEST

START_TEST(options_are_limited_in_number) {
    _cleanup_json_ Json *object = from_yaml("{metadata: {name: cache}, spec: {config: {}}}");
    _cleanup_redis_spec_ RedisSpec spec = {};
    Json *config = json_get(object, "spec", "config");

    for (int i = 0; i < 100; i++) {
        _cleanup_free_ char *name = xasprintf("option-%d", i);

        json_set(config, name, json_int(i));
    }
    ck_assert_int_eq(redis_spec_parse(object, &spec, NULL), 0);

    json_set(config, "one-more", json_int(1));
    ck_assert_int_eq(redis_spec_parse(object, &spec, NULL), -EINVAL);
}
END_TEST

START_TEST(the_crd_reserves_the_same_options_in_its_rule_and_its_message) {
    _cleanup_free_ char *path =
        xasprintf("%s/packaging/kubernetes/crds/redisclusters.yaml", getenv("srcdir") ?: ".");
    _cleanup_free_ char *text = NULL;

    ck_assert_int_ge(file_read(path, YAML_SIZE_MAX, &text, NULL), 0);
    const char *first = strstr(text, redis_reserved_options);
    ck_assert(first && strstr(first + 1, redis_reserved_options));
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, an_empty_spec_is_three_shards_with_one_replica_each);
    tcase_add_loop_test(tests, the_image_follows_spec_then_status, 0, ELEMENTSOF(images));
    tcase_add_test(tests, an_option_is_one_quoted_argument_and_replaces_the_default);
    tcase_add_loop_test(tests, bad_input_is_named, 0, ELEMENTSOF(refusals));
    tcase_add_test(tests, options_are_limited_in_number);
    tcase_add_test(tests, the_crd_reserves_the_same_options_in_its_rule_and_its_message);
}
