/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/connection.h"

#include <ctype.h>

#include "api/mysql/account.h"
#include "api/names.h"
#include "lib/base/alloc.h"
#include "lib/base/base64.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"
#include "protocol/agent.h"

char *connection_secret_name(const char *user) {
    return xasprintf("%s-connection", user);
}

/* The bundle has both CAs, so that a client still trusts a member that has not switched certificates yet. */
static Json *ca_bundle(Json *internal) {
    _cleanup_buffer_ Buffer bundle = {};

    STRV_FOREACH (key, STRV(SECRET_KEY_SERVER_CA, CONNECTION_KEY_CA)) {
        _cleanup_free_ char *pem = NULL;

        if (base64_decode(json_get_string(internal, *key), &pem, NULL) >= 0 && *pem)
            buffer_printf(&bundle, "%s\n", text_strip(pem));
    }
    return json_string(strempty(bundle.data));
}

Json *connection_new(const char *namespace, const char *cluster, const char *user, const char *database,
                     Json *internal) {
    _cleanup_free_ char *read = child_name(cluster, CHILD_SERVICE_READ);
    _cleanup_free_ char *public_key = NULL;

    (void) base64_decode(json_get_string(internal, CONNECTION_KEY_PUBLIC_KEY), &public_key, NULL);
    return JSON_OBJECT({"type", json_string("mysql")},
                       {"host", json_stringf("%s.%s.svc", cluster, namespace)},
                       {"readHost", json_stringf("%s.%s.svc", read, namespace)},
                       {"port", json_stringf("%d", MYSQL_CLIENT_PORT)},
                       {"username", json_string(user)},
                       {"database", json_string(strempty(database))},
                       {CONNECTION_KEY_CA, ca_bundle(internal)},
                       {CONNECTION_KEY_PUBLIC_KEY, json_string(public_key)});
}

/* Appends s with percent-encoding, and then `after` as it is. */
static void append_escaped(Buffer *uri, const char *s, const char *after) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~";

    for (s = strempty(s); *s; s++)
        if (strchr(plain, *s))
            buffer_append(uri, s, 1);
        else
            buffer_printf(uri, "%%%02X", (unsigned char) *s);
    buffer_puts(uri, after);
}

void connection_set_password(Json *connection, const char *password) {
    _cleanup_buffer_ Buffer uri = {};

    buffer_puts(&uri, "mysql://");
    append_escaped(&uri, json_get_string(connection, "username"), ":");
    append_escaped(&uri, password, "@");
    append_escaped(&uri, json_get_string(connection, "host"), ":");
    append_escaped(&uri, json_get_string(connection, "port"), "/");
    append_escaped(&uri, json_get_string(connection, "database"), "");

    json_set(connection, CONNECTION_KEY_PASSWORD, json_string(password));
    json_set(connection, CONNECTION_KEY_URI, json_string(uri.data));
}

char *connection_password_in_uri(Json *connection) {
    const char *p = text_skip_prefix(json_get_string(connection, CONNECTION_KEY_URI), "mysql://");
    _cleanup_buffer_ Buffer password = {};

    p = p ? strchr(p, ':') : NULL;
    if (!p || !strchr(p, '@'))
        return NULL;

    for (p++; *p != '@'; p++) {
        char byte = *p;

        if (byte == '%' && isxdigit((unsigned char) p[1]) && isxdigit((unsigned char) p[2])) {
            byte = (char) strtoul((const char[]){p[1], p[2], '\0'}, NULL, 16);
            p += 2;
        }
        buffer_append(&password, &byte, 1);
    }

    /* Anybody may have edited the URI, so what is in it has to pass as a password. */
    _cleanup_json_ Json *data = JSON_OBJECT({CONNECTION_KEY_PASSWORD, base64_to_json(password.data)});
    char *checked = NULL;
    (void) password_from_data(data, CONNECTION_KEY_PASSWORD, &checked, NULL);
    return checked;
}

bool connection_leads_to(Json *connection, const char *cluster) {
    const char *rest = text_skip_prefix(json_get_string(connection, "host"), cluster);

    return rest && *rest == '.';
}

Json *connection_encode(Json *connection) {
    Json *data = json_new_object();

    JSON_OBJECT_FOREACH (field, connection)
        json_set(data, field.key, base64_to_json(strempty(json_as_string(field.value))));
    return data;
}

Json *connection_decode(Json *data) {
    Json *connection = json_new_object();

    JSON_OBJECT_FOREACH (field, data) {
        _cleanup_free_ char *text = NULL;

        if (base64_decode(strempty(json_as_string(field.value)), &text, NULL) >= 0)
            json_set(connection, field.key, json_string(text));
    }
    return connection;
}
