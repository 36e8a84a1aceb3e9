/* SPDX-License-Identifier: Apache-2.0 */
/* Tests how kubeconfigs, service accounts and proxy variables are read. No test opens a connection. */

#include <sys/stat.h>

#include "lib/base/alloc.h"
#include "lib/base/base64.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/kube/call.h"
#include "lib/kube/config.h"
#include "lib/net/certificate.h"
#include "lib/net/proxy.h"
#include "unit/unit.h"

#define SERVER "server: 'https://api.test'"
#define EXEC "exec: {apiVersion: client.authentication.k8s.io/v1, "

static KubeConfig *config;
static Error error;

static void put(const char *path, const char *text) {
    ck_assert_int_eq(file_write_atomic(path, text, strlen(text), 0600), 0);
}

static void put_config(const char *path, const char *cluster, const char *user) {
    _cleanup_free_ char *text = xasprintf("current-context: x\n"
                                          "contexts: [{name: x, context: {cluster: c, user: u}}]\n"
                                          "clusters: [{name: c, cluster: {%s}}]\n"
                                          "users: [{name: u, user: {%s}}]\n",
                                          cluster, user);

    put(path, text);
}

static int load(const char *path, const char *context) {
    _cleanup_(kube_source_done) KubeSource source = {};

    kube_config_free(TAKE_PTR(config));
    int r = kube_source_find(path, context, &source, &error);
    return r < 0 ? r : kube_config_load(&source, &config, &error);
}

static int load_with(const char *cluster, const char *user) {
    put_config("config", cluster, user);
    return load("config", NULL);
}

static void assert_error(int r, const char *part) {
    ck_assert_int_lt(r, 0);
    ck_assert_msg(strstr(error.message, part), "got: %s", error.message);
    ck_assert_ptr_null(strstr(error.message, "s3cret"));
}

static void setup(void) {
    _cleanup_free_ char *directory = unit_directory();

    ck_assert_int_eq(chdir(directory), 0);
    STRV_FOREACH (name, STRV("KUBECONFIG", "KUBERNETES_SERVICE_HOST", "HTTPS_PROXY", "https_proxy",
                             "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy"))
        unsetenv(*name);
    setenv("HOME", directory, 1);
}

static void teardown(void) {
    kube_config_free(TAKE_PTR(config));
    error_done(&error);
}

START_TEST(sources_have_an_order) {
    ck_assert_int_eq(load(NULL, NULL), -ENOENT);

    mkdir(".kube", 0700);
    put_config(".kube/config", "server: home.test", "");
    put_config("variable", "server: variable.test", "");
    put_config("named", "server: named.test", "");
    ck_assert_int_eq(load(NULL, NULL), 0);
    ck_assert_str_eq(config->server, "https://home.test");
    ck_assert_str_eq(config->namespace, "default");

    setenv("KUBECONFIG", ":missing:variable", 1);
    ck_assert_int_eq(load(NULL, NULL), 0);
    ck_assert_str_eq(config->url.host, "variable.test");
    ck_assert_int_eq(load("named", NULL), 0);
    ck_assert_str_eq(config->url.host, "named.test");
    assert_error(load("missing", NULL), "there is no kubeconfig at missing");
    assert_error(load("named", "other"), "there is no context \"other\"");
}
END_TEST

START_TEST(the_first_file_supplies_a_whole_entry) {
    mkdir("sub", 0700);
    put("empty", "");
    put("sub/first", "current-context: y\nusers: [{name: u, user: {tokenFile: token, token: ignored}}]\n"
                     "contexts: [{name: y, context: {cluster: c, user: u, namespace: team}}]");
    put("sub/token", "from-file\n");
    put_config("second", "server: 'https://[::1]:6443/k8s/c-1/', tls-server-name: api", "as: somebody");
    setenv("KUBECONFIG", "empty:sub/first:second", 1);

    ck_assert_int_eq(load(NULL, NULL), 0);
    ck_assert_str_eq(config->namespace, "team");
    ck_assert_str_eq(config->authorization, "Authorization: Bearer from-file");
    ck_assert_ptr_null(config->impersonation);
    ck_assert(streq(config->url.host, "::1") && config->url.port == 6443 &&
              streq(config->url.path, "/k8s/c-1"));
    ck_assert_str_eq(config->tls_server_name, "api");

    put("empty", "a: b: c");
    assert_error(load(NULL, NULL), "kubeconfig empty: line 1: ");
}
END_TEST

START_TEST(certificates_are_files_or_embedded) {
    _cleanup_key_pair_ KeyPair pair = {}, other = {};

    ck_assert_int_eq(certificate_make_ca("a", USEC_PER_HOUR, &pair, NULL), 0);
    ck_assert_int_eq(certificate_make_ca("b", USEC_PER_HOUR, &other, NULL), 0);
    put("a.crt", pair.certificate);
    put("b.crt", other.certificate);
    _cleanup_free_ char *key = base64_encode(pair.key, strlen(pair.key));
    _cleanup_free_ char *user =
        xasprintf("client-certificate: a.crt, client-key-data: %s, client-key: ''", key);

    ck_assert_int_eq(load_with(SERVER ", certificate-authority: b.crt", user), 0);
    ck_assert(streq(config->ca, other.certificate) && streq(config->certificate, pair.certificate) &&
              streq(config->key, pair.key));

    put("a.crt", other.certificate);
    assert_error(load("config", NULL), "the key does not belong to the certificate");
}
END_TEST

START_TEST(credentials_and_impersonation_become_headers) {
    ck_assert_int_eq(
        load_with(SERVER,
                  "username: a, password: b, as: c, as-uid: d, as-groups: [e, f], as-user-extra: {g/h: [i]}"),
        0);
    _cleanup_free_ char *headers = strv_join(config->impersonation, "|");
    ck_assert_str_eq(config->authorization, "Authorization: Basic YTpi");
    ck_assert_str_eq(
        headers,
        "Impersonate-User: c|Impersonate-Uid: d|Impersonate-Group: e|Impersonate-Group: f|Impersonate-Extra-g%2Fh: i");

    ck_assert_int_eq(load_with("server: 'http://api.test'", "token: s3cret"), 0);
    ck_assert_ptr_null(config->authorization);
}
END_TEST

START_TEST(only_a_command_with_a_slash_is_a_path) {
    ck_assert_int_eq(load_with(SERVER, EXEC "command: aws, interactiveMode: Never}"), 0);
    ck_assert_str_eq(json_get_string(config->exec, "command"), "aws");
    ck_assert_ptr_null(json_get(config->exec, "cluster"));

    ck_assert_int_eq(
        load_with(SERVER, EXEC "command: bin/aws, interactiveMode: Never, provideClusterInfo: true}"), 0);
    ck_assert_int_eq(json_get_string(config->exec, "command")[0], '/');
    ck_assert_str_eq(json_get_string(config->exec, "cluster", "server"), "https://api.test");
}
END_TEST

static const struct {
    const char *cluster;
    const char *user;
    const char *message;
} mistakes[] = {
    {"", "", "cluster \"c\": server is not set"},
    {"server: 'ftp://api.test'", "", "server: not an http:// or https:// URL"},
    {"server: 'https://a:s3cret@api.test'", "", "must have no user"},
    {"server: [a]", "", "server must be a string"},
    {SERVER ", insecure-skip-tls-verify: 'false'", "", "must be true or false"},
    {SERVER ", insecure-skip-tls-verify: true, certificate-authority-data: YQ==", "", "cannot both be set"},
    {SERVER ", certificate-authority: a, certificate-authority-data: YQ==", "", "cannot both be set"},
    {SERVER ", certificate-authority: nowhere.crt", "", "nowhere.crt: No such file"},
    {SERVER ", certificate-authority-data: YQ==", "", "not a PEM certificate"},
    {SERVER ", proxy-url: 'gopher://s3cret'", "", "proxy-url must begin with"},
    {SERVER, "client-key-data: s3cret", "client-key-data is not base64"},
    {SERVER, "client-key-data: YQ==", "must be set together"},
    {SERVER, "token: \"s3cret\\nb\"", "must be one line"},
    {SERVER, "token: s3cret, username: a", "cannot both be set"},
    {SERVER, "as-groups: [a]", "need as"},
    {SERVER, "auth-provider: {name: oidc}", "user \"u\": auth-provider is not supported"},
    {SERVER, "exec: {command: a}", "exec.apiVersion must be"},
    {SERVER, EXEC "command: a}", "exec.interactiveMode must be"},
    {SERVER, EXEC "command: a, interactiveMode: Never, args: [1]}", "exec.args must hold only strings"},
};

START_TEST(mistakes_are_named) {
    assert_error(load_with(mistakes[_i].cluster, mistakes[_i].user), mistakes[_i].message);
}
END_TEST

#define CONTEXTS "current-context: x\ncontexts: [{name: x, context: {cluster: c, user: u}}]\n"

static const char *const spellings[] = {
    "\xef\xbb\xbf# ours\r\n---\r\ncurrent-context: x \r\ncontexts:\r\n- name: x\r\n  context: {cluster: c, user: u}\r\n"
    "clusters:\r\n- name: c # the one\r\n  cluster:\r\n    server: https://api.test\t\r\n"
    "users:\r\n- name: u\r\n  user:\r\n    token: |\r\n      t\r\n",
    CONTEXTS
    "clusters: [{name: ' c', cluster: {server: \" https://api.test \"}}]\nusers: [{name: u, user: {token: 't '}}]",
    CONTEXTS "clusters: [{name: b, cluster: &b {server: 'https://api.test'}}, {name: c, cluster: {<<: *b}}]\n"
             "users: [{name: a, user: &a {token: t}}, {name: u, user: *a}]",
    "\xef\xbb\xbf{\r\n\t\"current-context\":\"x\",\r\n\t\"contexts\":[{\"name\":\"x\",\"context\":{\"cluster\":\"c\",\"user\":\"u\"}}],\r\n"
    "\t\"clusters\":[{\"name\":\"c\",\"cluster\":{\"server\":\"https:\\/\\/api.test\"}}],\r\n"
    "\t\"users\":[{\"name\":\"u\",\"user\":{\"token\":\"\\u0074\"}}]\r\n}",
};

START_TEST(a_file_reads_the_same_however_it_was_saved) {
    put("config", spellings[_i]);

    ck_assert_msg(load("config", NULL) == 0, "%s", error.message);
    ck_assert_str_eq(config->server, "https://api.test");
    ck_assert_str_eq(config->authorization, "Authorization: Bearer t");
}
END_TEST

START_TEST(a_secret_in_the_wrong_place_is_not_quoted) {
    _cleanup_free_ char *key = xasprintf("client-key: s3cret%0200d", 0),
                        *token = xasprintf("tokenFile: s3cret%0200d", 0);

    assert_error(load_with(SERVER, key), "cannot read client-key (what looks like a file's contents");
    assert_error(load_with(SERVER, token), "cannot read tokenFile (what looks like");
    assert_error(load_with(SERVER ", proxy-url: 'http://me:s3cret@proxy.test:port'", ""), "proxy-url is not");
    assert_error(load("users:\n- user: {token: s3cret}", NULL), "not its path");

    setenv("HTTPS_PROXY", "tram://me:s3cret@proxy.test", 1);
    assert_error(load_with(SERVER, ""), "HTTPS_PROXY");
    setenv("KUBECONFIG", "{\"token\":\"s3cret\"}", 1);
    assert_error(load(NULL, NULL), "not its path");
}
END_TEST

START_TEST(a_pod_uses_its_service_account) {
    _cleanup_(kube_source_done) KubeSource source = {};
    _cleanup_key_pair_ KeyPair ca = {};

    setenv("KUBERNETES_SERVICE_HOST", "fd00::1", 1);
    setenv("KUBERNETES_SERVICE_PORT", "443", 1);
    ck_assert_int_eq(kube_source_find(NULL, NULL, &source, NULL), 0);
    ck_assert_str_eq(source.service_account, KUBE_SERVICE_ACCOUNT_DIRECTORY);
    text_replace(&source.service_account, ".");
    assert_error(kube_config_load(&source, &config, &error), "service account: cannot read tokenFile");

    ck_assert_int_eq(certificate_make_ca("a", USEC_PER_HOUR, &ca, NULL), 0);
    put("ca.crt", ca.certificate);
    put("token", "t");
    put("namespace", "team\n");
    ck_assert_int_eq(kube_config_load(&source, &config, &error), 0);
    ck_assert_str_eq(config->server, "https://[fd00::1]:443");
    ck_assert_str_eq(config->namespace, "team");
}
END_TEST

static bool is_proxied(const char *text) {
    _cleanup_url_ Url url = {};

    ck_assert_int_eq(url_parse(text, &url, NULL), 0);
    return proxy_from_environment(&url);
}

START_TEST(proxy_variables_follow_kubectl) {
    setenv("https_proxy", "http://proxy.test", 1);
    setenv("NO_PROXY", "a.test, .b.test,10.96.0.0/12,c.test:6443,fd00::/8,192.0.2.1", 1);

    STRV_FOREACH (url, STRV("https://xa.test", "https://b.test", "https://10.112.0.1", "https://c.test",
                            "https://192.0.2.10"))
        ck_assert_msg(is_proxied(*url), "%s", *url);
    STRV_FOREACH (url, STRV("http://x.test", "https://localhost", "https://127.0.0.2", "https://A.test",
                            "https://x.a.test", "https://x.b.test", "https://10.111.0.1",
                            "https://c.test:6443", "https://[fd12::1]", "https://192.0.2.1"))
        ck_assert_msg(!is_proxied(*url), "%s", *url);

    ck_assert_int_eq(load_with(SERVER ", proxy-url: 'socks5://own.test'", ""), 0);
    ck_assert_str_eq(config->proxy, "socks5://own.test");
}
END_TEST

START_TEST(a_name_cannot_escape_its_path_segment) {
    KubeCall call = {KUBE_DELETE, &kube_stateful_sets, "ns", "a b?#"};
    _cleanup_(kube_encoded_call_done) KubeEncodedCall encoded = {};

    ck_assert_int_eq(kube_call_encode(&call, "m", &encoded, NULL), 0);
    ck_assert_str_eq(encoded.path, "/apis/apps/v1/namespaces/ns/statefulsets/a%20b%3F%23");

    STRV_FOREACH (name, STRV("", ".", "..", "a/scale", "%2e")) {
        call.name = *name;
        ck_assert_int_eq(kube_call_encode(&call, "m", &encoded, NULL), -EINVAL);
    }
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, setup, teardown);
    tcase_add_test(tests, sources_have_an_order);
    tcase_add_test(tests, the_first_file_supplies_a_whole_entry);
    tcase_add_test(tests, certificates_are_files_or_embedded);
    tcase_add_test(tests, credentials_and_impersonation_become_headers);
    tcase_add_test(tests, only_a_command_with_a_slash_is_a_path);
    tcase_add_loop_test(tests, mistakes_are_named, 0, ELEMENTSOF(mistakes));
    tcase_add_loop_test(tests, a_file_reads_the_same_however_it_was_saved, 0, ELEMENTSOF(spellings));
    tcase_add_test(tests, a_secret_in_the_wrong_place_is_not_quoted);
    tcase_add_test(tests, a_pod_uses_its_service_account);
    tcase_add_test(tests, proxy_variables_follow_kubectl);
    tcase_add_test(tests, a_name_cannot_escape_its_path_segment);
}
