/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/cluster.h"
#include "api/mysql/operation.h"
#include "api/mysql/reserved.h"
#include "api/names.h"
#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"
#include "lib/base/yaml.h"
#include "unit/unit.h"

static Json *parse_yaml(const char *text) {
    Json *json = NULL;

    ck_assert_msg(yaml_parse(text, strlen(text), &json, NULL) >= 0, "not YAML: %s", text);
    return json;
}

static Json *object_with(const char *spec) {
    _cleanup_free_ char *text = xasprintf("{metadata: {name: db}, spec: {%s}}", spec);

    return parse_yaml(text);
}

static ClusterSpec spec_of(Json *taken) {
    _cleanup_error_ Error error = {};
    _cleanup_json_ Json *object = taken;
    ClusterSpec spec = {};

    int r = cluster_spec_parse(object, &spec, &error);
    ck_assert_msg(r == 0, "%s", error_message(&error, r));
    return spec;
}

static void check_json(Json *json, const char *expected) {
    _cleanup_free_ char *text = json_format(json);

    ck_assert_str_eq(text, expected);
}

static void check_cluster_refused(const char *fields, const char *start) {
    _cleanup_error_ Error error = {};
    _cleanup_json_ Json *object = object_with(fields);
    ClusterSpec spec;

    ck_assert_msg(cluster_spec_parse(object, &spec, &error) == -EINVAL, "accepted: %s", fields);
    ck_assert_msg(text_skip_prefix(error.message, start), "%s: %s", fields, error.message);
}

START_TEST(an_empty_spec_gets_the_defaults) {
    _cleanup_cluster_spec_ ClusterSpec spec = spec_of(object_with(""));

    ck_assert_uint_eq(spec.replicas, 3);
    ck_assert_str_eq(spec.image, "mysql:8.4");
    ck_assert_str_eq(spec.storage, "100Gi");
    ck_assert_ptr_null(spec.storage_class_name);
    ck_assert_int_eq(spec.service.type, SERVICE_CLUSTER_IP);
    ck_assert_int_eq(spec.durability, DURABILITY_REQUIRED);
    ck_assert_int_eq(spec.deletion_policy, DELETION_RETAIN);
    ck_assert_uint_eq(spec.failover_timeout, 2 * USEC_PER_SEC);
    ck_assert(spec.failover_enabled && !spec.paused && !spec.backup_enabled);
    check_json(
        spec.resources,
        "{\"requests\":{\"cpu\":\"500m\",\"memory\":\"1Gi\"},\"limits\":{\"cpu\":\"2\",\"memory\":\"4Gi\"}}");
    check_json(spec.settings, "{\"innodb_buffer_pool_size\":\"2147483648\",\"max_connections\":\"512\"}");
}
END_TEST

START_TEST(false_and_empty_are_not_absent) {
    _cleanup_cluster_spec_ ClusterSpec spec =
        spec_of(object_with("failover: {enabled: false}, storageClassName: '', resources: {}"));

    ck_assert(!spec.failover_enabled);
    ck_assert_str_eq(spec.storage_class_name, "");
    check_json(spec.resources, "{}");
}
END_TEST

START_TEST(two_members_default_to_preferred_durability) {
    _cleanup_cluster_spec_ ClusterSpec by_default = spec_of(object_with("replicas: 2"));
    _cleanup_cluster_spec_ ClusterSpec explicit = spec_of(object_with("replicas: 2, durability: Fsync"));

    ck_assert_int_eq(by_default.durability, DURABILITY_PREFERRED);
    ck_assert_int_eq(explicit.durability, DURABILITY_FSYNC);
}
END_TEST

START_TEST(without_spec_version_the_version_in_the_status_is_kept) {
    _cleanup_cluster_spec_ ClusterSpec spec =
        spec_of(parse_yaml("{metadata: {name: db}, status: {version: '8.0'}}"));

    ck_assert_str_eq(spec.image, "mysql:8.0");
}
END_TEST

START_TEST(the_annotation_or_the_spec_pauses) {
    static const struct {
        const char *object;
        bool paused;
    } cases[] = {
        {"{metadata: {annotations: {" ANNOTATION_PAUSED ": 'true'}}}", true},
        {"{metadata: {annotations: {" ANNOTATION_PAUSED ": ''}}}", true},
        {"{metadata: {annotations: {" ANNOTATION_PAUSED ": 'false'}}}", false},
        {"{metadata: {annotations: {" ANNOTATION_PAUSED ": 'false'}}, spec: {paused: true}}", true},
    };

    ARRAY_FOREACH (c, cases, ELEMENTSOF(cases)) {
        _cleanup_json_ Json *object = parse_yaml(c->object);
        ck_assert_msg(cluster_is_paused(object) == c->paused, "%s", c->object);
    }
}
END_TEST

START_TEST(the_examples_parse) {
    _cleanup_cluster_spec_ ClusterSpec minimal =
        spec_of(unit_read_yaml("examples/mysqlcluster-minimal.yaml"));
    _cleanup_cluster_spec_ ClusterSpec tuned = spec_of(unit_read_yaml("examples/mysqlcluster-tuned.yaml"));

    ck_assert_str_eq(minimal.image, "mysql:8.0");
    ck_assert(minimal.backup_enabled);
    check_json(tuned.settings, "{\"innodb_buffer_pool_size\":\"2147483648\",\"max_connections\":\"1000\"}");
}
END_TEST

START_TEST(settings_are_sized_to_the_memory) {
    static const char *const cases[][3] = {
        {"resources: {limits: {memory: 512Mi}}", "67108864", "100"},
        {"resources: {limits: {memory: 1Gi}}", "268435456", "128"},
        {"resources: {requests: {memory: 8Gi}}", "5368709120", "1024"},
        {"resources: {requests: {memory: 1Gi}, limits: {memory: 64Gi}}", "45097156608", "5000"},
        {"resources: {}", "268435456", "128"},
    };

    ARRAY_FOREACH (c, cases, ELEMENTSOF(cases)) {
        _cleanup_cluster_spec_ ClusterSpec spec = spec_of(object_with((*c)[0]));

        ck_assert_str_eq(json_get_string(spec.settings, "innodb_buffer_pool_size"), (*c)[1]);
        ck_assert_str_eq(json_get_string(spec.settings, "max_connections"), (*c)[2]);
    }
}
END_TEST

START_TEST(parameters_are_normalised) {
    _cleanup_cluster_spec_ ClusterSpec spec = spec_of(object_with(
        "config: {parameters: {Loose-Max-Connections: 77, innodb-buffer-pool-size: 1.5Gi, max_allowed_packet: 64Mi, "
        "long_query_time: '0.5', loose-validate_password.policy: 2M, init_connect: 'SET @a = \"#\"'}}"));

    check_json(
        spec.settings,
        "{\"max_connections\":\"77\",\"innodb_buffer_pool_size\":\"1610612736\",\"max_allowed_packet\":\"67108864\","
        "\"long_query_time\":\"0.5\",\"loose_validate_password.policy\":\"2M\",\"init_connect\":\"SET @a = \\\"#\\\"\"}");
}
END_TEST

START_TEST(a_refusal_names_the_field) {
    static const char *const cases[][2] = {
        {"replicas: 0", "spec.replicas:"},
        {"replicas: 10", "spec.replicas:"},
        {"replicas: '3'", "spec.replicas:"},
        {"version: 8.0", "spec.version:"},
        {"version: latest", "spec.version:"},
        {"version: 8.0.9", "spec.version:"},
        {"storage: 100GB", "spec.storage:"},
        {"storage: 500", "spec.storage:"},
        {"durability: required", "spec.durability:"},
        {"failover: {timeout: 10ms}", "spec.failover.timeout:"},
        {"failover: {enabled: 1}", "spec.failover.enabled:"},
        {"service: {type: ExternalName}", "spec.service.type:"},
        {"deletionPolicy: Orphan", "spec.deletionPolicy:"},
        {"pod: {labels: {app: x}}", "spec.pod.labels:"},
        {"pod: {labels: {database.example.com/x: x}}", "spec.pod.labels:"},
        {"pod: {tolerations: {}}", "spec.pod.tolerations:"},
        {"resources: {limits: {memory: 512m}}", "spec.resources.limits.memory:"},
        {"resources: {limits: {cpu: lots}}", "spec.resources.limits.cpu:"},
        {"resources: {requests: {cpu: 1}, limits: {cpu: 999m}}", "spec.resources.requests.cpu:"},
        {"config: {innodbBufferPoolSize: 4G}", "spec.config.innodbBufferPoolSize:"},
        {"config: {innodbBufferPoolSize: 512}", "spec.config.innodbBufferPoolSize:"},
        {"config: {maxConnections: 1}", "spec.config.maxConnections:"},
        {"config: {maxConnections: 99, parameters: {max-connections: 99}}", "spec.config.maxConnections:"},
        {"config: {parameters: {innodb_buffer_pool_size: 5G}}",
         "spec.config.parameters.innodb_buffer_pool_size:"},
        {"config: {parameters: {a_b: 1, A-b: 2}}", "spec.config.parameters.A-b:"},
        {"config: {parameters: {'a=b': 1}}", "spec.config.parameters.a=b:"},
        {"config: {parameters: {a: \"1\\nread_only=0\"}}", "spec.config.parameters.a:"},
        {"config: {parameters: {a: [1]}}", "spec.config.parameters.a:"},
    };

    ARRAY_FOREACH (c, cases, ELEMENTSOF(cases))
        check_cluster_refused((*c)[0], (*c)[1]);
}
END_TEST

START_TEST(reserved_options_are_refused_in_any_spelling) {
    STRV_FOREACH (name,
                  STRV("gtid-mode", "Sync_Binlog", "skip-log-bin", "disable_log_bin", "loose-skip-log-bin",
                       "maximum-server-id", "enable-read-only", "log-slave-updates", "skip_slave_start",
                       "loose_rpl_semi_sync_master_timeout", "plugin-innodb-read-only", "hot.sync_binlog",
                       "skip-grant-tables", "skip-networking", "plugin-load-add", "innodb_undo_directory")) {
        _cleanup_free_ char *fields = xasprintf("config: {parameters: {%s: 1}}", *name);
        _cleanup_free_ char *start = xasprintf("spec.config.parameters.%s: is managed by mysqlop", *name);

        check_cluster_refused(fields, start);
    }

    STRV_FOREACH (name, STRV("sql_mode", "binlog_expire_logs_seconds", "binlog_row_image",
                             "max_user_connections", "log_bin_trust_function_creators", "log_error_verbosity",
                             "ssl_cipher", "slow_query_log", "performance_schema_max_digest_length",
                             "replica_parallel_workers", "skip_show_database"))
        ck_assert_msg(!option_is_reserved(*name), "%s is reserved", *name);
}
END_TEST

START_TEST(an_unsafe_value_of_a_restricted_option_is_refused) {
    STRV_FOREACH (parameter,
                  STRV("innodb_doublewrite: 0", "loose-innodb-doublewrite: DETECT_ONLY",
                       "skip_innodb_doublewrite: 1", "innodb_doublewrite: 'off,on'",
                       "innodb_flush_method: O_DIRECT_NO_FSYNC", "innodb_flush_method: 3",
                       "innodb_checksum_algorithm: none", "innodb_log_checksums: 'OFF'",
                       "max_user_connections: 3", "log_error_services: log_sink_internal",
                       "rpl_stop_replica_timeout: 2", "log_raw: ''", "replica_max_allowed_packet: 4M",
                       "performance_schema_max_thread_instances: 0", "loose_mysqlop_log_values: 'ON'")) {
        _cleanup_free_ char *fields = xasprintf("config: {parameters: {%s}}", *parameter);
        _cleanup_free_ char *start = xasprintf("spec.config.parameters.%.*s: is managed by mysqlop",
                                               (int) strcspn(*parameter, ":"), *parameter);

        check_cluster_refused(fields, start);
    }

    _cleanup_cluster_spec_ ClusterSpec spec = spec_of(
        object_with("config: {parameters: {loose-innodb-doublewrite: 'On', innodb_flush_method: O_DIRECT, "
                    "max_user_connections: 100, replica_max_allowed_packet: 1G}}"));
    ck_assert_str_eq(json_get_string(spec.settings, "replica_max_allowed_packet"), "1073741824");
}
END_TEST

static char *names_expression(void) {
    _cleanup_free_ char *prefixes = strv_join((char *const *) option_prefixes, "|");
    _cleanup_free_ char *names = strv_join((char *const *) reserved_options, "|");
    Buffer buffer = {};

    buffer_printf(&buffer, "matches('(^|[.])((%s)_)*(", prefixes);
    for (const char *p = names; *p; p++)
        if (*p == '*')
            buffer_puts(&buffer, "[^.]*");
        else
            buffer_append(&buffer, p, 1);
    for (const RestrictedOption *option = restricted_options; option->name; option++)
        buffer_printf(&buffer, "|%s", option->name);
    buffer_puts(&buffer, ")$')");
    return buffer_steal(&buffer);
}

static char *safe_values_expression(void) {
    Buffer buffer = {};

    buffer_puts(&buffer, "matches('^(loose_)?(");
    for (const RestrictedOption *option = restricted_options; option->name; option++)
        buffer_printf(&buffer, "%s%s=(%s)", option == restricted_options ? "" : "|", option->name,
                      option->values);
    buffer_puts(&buffer, ")$')");
    return buffer_steal(&buffer);
}

/* packaging/generate reads the lists from the text of reserved.c. This checks its result against the lists as
 * they are compiled. */
START_TEST(the_crd_reserves_the_same_options) {
    _cleanup_json_ Json *crd = unit_read_yaml("packaging/kubernetes/crds/mysqlclusters.yaml");
    _cleanup_free_ char *expected = _i == 0 ? names_expression() : safe_values_expression();
    unsigned found = 0;

    Json *version = json_find(json_get(crd, "spec", "versions"), "name", API_VERSION);
    JSON_ARRAY_FOREACH (rule, json_get(version, "schema", "openAPIV3Schema", "x-kubernetes-validations"))
        STRV_FOREACH (key, STRV("rule", "messageExpression"))
            found += strstr(strempty(json_get_string(rule, *key)), expected) != NULL;

    ck_assert_msg(found == 4,
                  "run packaging/generate. The CRD's two rules and their messages must all have: %s",
                  expected);
}
END_TEST

START_TEST(versions_compare_as_numbers) {
    Version previous = {}, version;

    STRV_FOREACH (text, STRV("8.0.26", "8.0.100", "8.0", "8.4.0", "8.4", "9.7", "26.7", "26.10")) {
        ck_assert_int_eq(version_parse(*text, &version, NULL), 0);
        ck_assert_int_gt(version_compare(version, previous), 0);
        ck_assert_int_eq(version_compare(version, version), 0);
        previous = version;
    }
    STRV_FOREACH (text, STRV("", "8", "8.", "8.4.", "8.04", "v8.4", "8.4.2.1", "8.4-oracle", "8.4444"))
        ck_assert_int_eq(version_parse(*text, &version, NULL), -EINVAL);
    STRV_FOREACH (text, STRV("5.7", "8.0.25", "8.0.3"))
        ck_assert_int_eq(version_parse(*text, &version, NULL), -EOPNOTSUPP);
}
END_TEST

START_TEST(a_member_name_is_parsed) {
    _cleanup_free_ char *name = member_name("my-db-2", 7), *cluster = NULL;
    unsigned ordinal = 0;

    ck_assert_int_eq(member_name_parse(name, &cluster, &ordinal), 0);
    ck_assert_str_eq(cluster, "my-db-2");
    ck_assert_uint_eq(ordinal, 7);
    STRV_FOREACH (bad, STRV("", "db", "db-", "-1", "db-01", "db--1", "Db-1", "1db-1", "a/b-1", "db-1x",
                            "db-4294967296"))
        ck_assert_int_eq(member_name_parse(*bad, NULL, NULL), -EINVAL);
}
END_TEST

START_TEST(operations_are_checked) {
    static const char *const cases[][2] = {
        {"cluster: db", "spec.type:"},
        {"cluster: db, type: Explode", "spec.type:"},
        {"type: Switchover", "spec.cluster:"},
        {"cluster: db, type: Rebuild", "spec.member:"},
        {"cluster: db, type: Rebuild, member: other-1", "spec.member:"},
        {"cluster: db, type: Promote, member: db-1", "spec.acceptDataLoss:"},
        {"cluster: db, type: Switchover, acceptDataLoss: true", "spec.acceptDataLoss:"},
        {"cluster: db, type: Demote, acceptDataLoss: true", "spec.acceptDataLoss:"},
        {"cluster: db, type: Demote, member: db-1", "spec.member:"},
        {"cluster: db, type: Cutover, member: db-1", "spec.member:"},
    };
    _cleanup_json_ Json *good = operation_object_new("db", OPERATION_PROMOTE, "db-2", true, NULL);
    _cleanup_operation_spec_ OperationSpec spec = {};

    ARRAY_FOREACH (c, cases, ELEMENTSOF(cases)) {
        _cleanup_json_ Json *object = object_with((*c)[0]);
        _cleanup_error_ Error error = {};

        ck_assert_int_eq(operation_spec_parse(object, &spec, &error), -EINVAL);
        ck_assert_msg(text_skip_prefix(error.message, (*c)[1]), "%s: %s", (*c)[0], error.message);
    }

    ck_assert_int_eq(operation_spec_parse(good, &spec, NULL), 0);
    ck_assert(spec.type == OPERATION_PROMOTE && spec.ordinal == 2 && spec.accept_data_loss);
}
END_TEST

#define MOUNT_AT(path) "pod: {volumes: [{name: a}], volumeMounts: [{name: a, mountPath: '" path "'}]}"
#define SIDECAR(fields) "pod: {sidecars: [{name: a, " fields "}]}"
#define VOLUME(fields) "pod: {volumes: [{name: a, " fields "}]}"

static const char *const harmful_additions[][2] = {
    {"pod: {env: [{name: LD_PRELOAD}]}", "spec.pod.env[LD_PRELOAD]: cannot be set"},
    {"pod: {env: [{name: MYSQLOP_SETTINGS}]}", "spec.pod.env[MYSQLOP_SETTINGS]: cannot be set"},
    {MOUNT_AT("/etc/localtime"), "spec.pod.volumeMounts[a]: cannot be mounted at /etc/localtime"},
    {"pod: {env: [{name: A}, {name: A}]}", "spec.pod.env[A]: is given twice"},
    {"pod: {env: [3]}", "spec.pod.env: each item needs a name"},
    {"pod: {env: [{name: A, valueFrom: {secretKeyRef: {name: db-internal, key: tls.key}}}]}",
     "spec.pod.env[A]: Secret db-internal"},
    {MOUNT_AT("/"), "spec.pod.volumeMounts[a]: cannot be mounted at /:"},
    {MOUNT_AT("/var/"), "spec.pod.volumeMounts[a]: cannot be mounted at /var/:"},
    {MOUNT_AT("//var//lib/mysql/data"), "spec.pod.volumeMounts[a]: cannot be mounted"},
    {MOUNT_AT("/a/../tmp"), "spec.pod.volumeMounts[a]: mountPath must be"},
    {"pod: {volumeMounts: [{name: data, mountPath: /a}]}", "spec.pod.volumeMounts[data]: is not in"},
    {"pod: {volumes: [{name: data}]}", "spec.pod.volumes[data]: is reserved"},
    {VOLUME("persistentVolumeClaim: {claimName: data-db-1}"), "spec.pod.volumes[a]: claim data-db-1"},
    {VOLUME("persistentVolumeClaim: {claimName: db-backups}"), "spec.pod.volumes[a]: claim db-backups"},
    {VOLUME("secret: {secretName: db-internal}"), "spec.pod.volumes[a]: Secret db-internal"},
    {VOLUME("projected: {sources: [{secret: {name: db-internal, items: [{key: ca.crt}, {key: ca.key}]}}]}"),
     "spec.pod.volumes[a]: Secret db-internal"},
    {SIDECAR("envFrom: [{secretRef: {name: db-internal}}]"), "spec.pod.sidecars[a]: Secret db-internal"},
    {SIDECAR("ports: [{containerPort: 33062}]"), "spec.pod.sidecars[a]: port 33062"},
    {SIDECAR("volumeMounts: [{name: data}]"), "spec.pod.sidecars[a]: may mount the volume data only"},
    {SIDECAR("volumeMounts: [{name: run, readOnly: true}]"),
     "spec.pod.sidecars[a]: cannot mount the volume run"},
    {"pod: {initContainers: [{name: agent}]}", "spec.pod.initContainers[agent]: is reserved"},
    {"pod: {sidecars: [{name: a}], initContainers: [{name: a}]}", "spec.pod.initContainers[a]: is also"},
    {"config: {plugins: [semisync_master.so]}", "spec.config.plugins: semisync_master is managed"},
    {"config: {plugins: ['a;group_replication']}", "spec.config.plugins: \"a;group_replication\" is not"},
    {"config: {plugins: [a, a.so]}", "spec.config.plugins: a is given twice"},
    {"config: {parameters: {loose_mysqlop_plugins: ha_example}}",
     "spec.config.parameters.loose_mysqlop_plugins"},
    {"init: {}", "spec.init: needs"},
    {"init: {secret: db-internal}", "spec.init.secret: db-internal holds"},
    {"service: {nodePort: 30001}", "spec.service.nodePort: needs the type NodePort or"},
    {"service: {type: NodePort, nodePort: 30001}, readService: {nodePort: 30001}",
     "spec.readService.nodePort"},
    {"readService: {type: NodePort, loadBalancerClass: a}", "spec.readService.loadBalancerClass: needs"},
    {"service: {type: LoadBalancer, loadBalancerSourceRanges: [10.0.0.0/33]}",
     "spec.service.loadBalancerSourceRanges: \"10.0.0.0/33\""},
};

START_TEST(a_harmful_addition_is_refused_by_name) {
    check_cluster_refused(harmful_additions[_i][0], harmful_additions[_i][1]);
}
END_TEST

START_TEST(harmless_additions_are_accepted) {
    STRV_FOREACH (fields,
                  STRV(MOUNT_AT("/var/lib/mysql-files"), MOUNT_AT("/etc/ssl/mine/"),
                       VOLUME("secret: {secretName: db-internal, items: [{key: ca.crt}]}"),
                       VOLUME("persistentVolumeClaim: {claimName: data-db-2-0}"),
                       SIDECAR("volumeMounts: [{name: data, readOnly: true}]"),
                       SIDECAR("env: [{name: MYSQL_PWD, valueFrom: {secretKeyRef: {name: db-secret}}}]"))) {
        _cleanup_cluster_spec_ ClusterSpec spec = spec_of(object_with(*fields));

        ck_assert(spec.pod_extras.volumes || spec.pod_extras.sidecars);
    }
}
END_TEST

START_TEST(the_read_service_inherits_what_fits_its_type) {
#define SERVICE "service: {type: LoadBalancer, nodePort: 30001, loadBalancerClass: a, annotations: {k: v}}"
    _cleanup_cluster_spec_ ClusterSpec alike = spec_of(object_with(SERVICE));
    _cleanup_cluster_spec_ ClusterSpec inside =
        spec_of(object_with(SERVICE ", readService: {type: ClusterIP, annotations: {}}"));

    ck_assert(alike.read_service.type == SERVICE_LOAD_BALANCER && alike.read_service.node_port == 0);
    check_json(alike.read_service.fields, "{\"loadBalancerClass\":\"a\"}");
    check_json(alike.read_service.annotations, "{\"k\":\"v\"}");
    check_json(inside.read_service.fields, "{}");
    check_json(inside.read_service.annotations, "{}");
}
END_TEST

START_TEST(a_service_with_wrong_ranges_is_not_salvaged_as_an_open_one) {
    _cleanup_json_ Json *object = object_with("service: {type: LoadBalancer, loadBalancerSourceRanges: [x]}");
    _cleanup_cluster_spec_ ClusterSpec spec = {};

    cluster_spec_salvage_service(object, &spec);
    ck_assert(spec.service.type == SERVICE_CLUSTER_IP && spec.read_service.type == SERVICE_CLUSTER_IP);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, an_empty_spec_gets_the_defaults);
    tcase_add_test(tests, false_and_empty_are_not_absent);
    tcase_add_test(tests, two_members_default_to_preferred_durability);
    tcase_add_test(tests, without_spec_version_the_version_in_the_status_is_kept);
    tcase_add_test(tests, the_annotation_or_the_spec_pauses);
    tcase_add_test(tests, the_examples_parse);
    tcase_add_test(tests, settings_are_sized_to_the_memory);
    tcase_add_test(tests, parameters_are_normalised);
    tcase_add_test(tests, a_refusal_names_the_field);
    tcase_add_test(tests, reserved_options_are_refused_in_any_spelling);
    tcase_add_test(tests, an_unsafe_value_of_a_restricted_option_is_refused);
    tcase_add_loop_test(tests, the_crd_reserves_the_same_options, 0, 2);
    tcase_add_test(tests, versions_compare_as_numbers);
    tcase_add_test(tests, a_member_name_is_parsed);
    tcase_add_test(tests, operations_are_checked);
    tcase_add_loop_test(tests, a_harmful_addition_is_refused_by_name, 0, ELEMENTSOF(harmful_additions));
    tcase_add_test(tests, harmless_additions_are_accepted);
    tcase_add_test(tests, the_read_service_inherits_what_fits_its_type);
    tcase_add_test(tests, a_service_with_wrong_ranges_is_not_salvaged_as_an_open_one);
}
