/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/verbs/credentials.h"

#include "api/mysql/account.h"
#include "api/mysql/connection.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/output/page.h"
#include "cmd/mysqlopctl/transport/api.h"
#include "cmd/mysqlopctl/transport/lookup.h"
#include "cmd/mysqlopctl/transport/transport.h"
#include "lib/base/text.h"

static int read_secret(Transport *transport, char *taken_name, Json **ret, Error *error) {
    _cleanup_free_ char *name = taken_name;

    return api_transport_call(transport, (KubeCall){KUBE_GET, &kube_secrets, transport->namespace, name}, ret,
                              error);
}

/* The CA is in the internal Secret. A caller who may read only root's Secret gets the rest without it. */
static int read_root(Transport *transport, const char *cluster, Json **ret, Error *error) {
    _cleanup_json_ Json *secret = NULL, *internal = NULL;
    _cleanup_free_ char *password = NULL;

    int r = read_secret(transport, child_name(cluster, CHILD_SECRET), &secret, error);
    if (r < 0)
        return r;
    r = password_from_data(json_get(secret, "data"), SECRET_KEY_ROOT_PASSWORD, &password, error);
    if (r < 0)
        return error_set(error, r, "Secret %s %s", kube_object_name(secret), error_message(error, r));
    (void) read_secret(transport, child_name(cluster, CHILD_SECRET_INTERNAL), &internal, NULL);

    *ret = connection_new(transport->namespace, cluster, ACCOUNT_ROOT, NULL, json_get(internal, "data"));
    connection_set_password(*ret, password);
    return 0;
}

static int read_connection(const Options *options, Json **ret, Error *error) {
    const char *cluster = options->arguments[0], *user = option_value(options, "user");
    _cleanup_json_ Json *view = NULL, *secret = NULL;
    _cleanup_transport_ Transport *transport = NULL;

    int r = lookup_cluster_by_api(options, cluster, &transport, &view, error);
    if (r < 0)
        return r;
    if (!user)
        return read_root(transport, cluster, ret, error);

    r = read_secret(transport, connection_secret_name(user), &secret, error);
    if (r < 0)
        return r;

    _cleanup_json_ Json *connection = connection_decode(json_get(secret, "data"));
    if (!connection_leads_to(connection, cluster))
        return error_set(error, -ENOENT, KIND_USER " %s does not belong to cluster %s", user, cluster);

    *ret = TAKE_PTR(connection);
    return 0;
}

static void print_connection(const Options *options, Json *connection) {
    static const struct {
        const char *key, *title;
    } rows[] = {
        {"host", "Host"},         {"readHost", "Read host"}, {"port", "Port"}, {"username", "User"},
        {"password", "Password"}, {"database", "Database"},  {"uri", "URI"},
    };
    _cleanup_page_ Page page = output_page(options);

    ARRAY_FOREACH (row, rows, ELEMENTSOF(rows))
        if (!isempty(json_get_string(connection, row->key))) {
            page_literal(&page, COLOUR_NONE, "%9s: %s", row->title, json_get_string(connection, row->key));
            page_newline(&page);
        }
    page_flush(&page, stdout);
}

static int run_credentials(const Options *options, Error *error) {
    const char *key = option_value(options, "key");
    _cleanup_json_ Json *connection = NULL;

    int r = read_connection(options, &connection, error);
    if (r < 0)
        return r;

    const char *value = key ? json_get_string(connection, key) : NULL;
    if (!value && streq(key, CONNECTION_KEY_PUBLIC_KEY))
        return error_set(
            error, -ENOENT,
            "The members are not known to share an RSA key yet. If their agent is that of 0.1.0, "
            "run: mysqlopctl restart %s",
            options->arguments[0]);
    if (!value && (streq(key, CONNECTION_KEY_PASSWORD) || streq(key, CONNECTION_KEY_URI)))
        return error_set(error, -ENOENT, "There is no %s, since only the password's hash is known", key);
    if (key && !value)
        return error_set(
            error, -EUSAGE,
            "--key takes type, host, readHost, port, username, password, database, uri, ca.crt or " CONNECTION_KEY_PUBLIC_KEY);

    if (value && isatty(STDOUT_FILENO)) {
        _cleanup_strv_ char **lines = strv_split(value, "\n");

        STRV_FOREACH (line, lines) {
            _cleanup_free_ char *printable = text_printable(*line);

            puts(printable);
        }
    } else if (value)
        fputs(value, stdout);
    else if (output_is_data(options))
        output_data(options, connection);
    else
        print_connection(options, connection);
    return EXIT_FINE;
}

const Verb credentials_verb = {
    .name = "credentials",
    .arguments = "NAME",
    .summary = "Show how to connect, with the password",
    .run = run_credentials,
    .arguments_min = 1,
    .arguments_max = 1,
    .options = OPTIONS({"user", "USER", "As this MySQLUser, and not as root"},
                       {"key", "KEY", "Only this value, such as password or ca.crt"}),
};
