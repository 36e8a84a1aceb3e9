/* SPDX-License-Identifier: Apache-2.0 */
#include "client/dbus.h"

#include <ctype.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define PATH_TEMPLATE BUS_PATH_CLUSTERS "/%/%"

char *bus_cluster_path(const char *namespace, const char *name) {
    char *path = NULL;

    /* With a valid template, this fails only if memory runs out. */
    (void) sd_bus_path_encode_many(&path, PATH_TEMPLATE, namespace, name);
    return alloc_check(path);
}

int bus_cluster_path_parse(const char *path, char **ret_namespace, char **ret_name) {
    _cleanup_free_ char *namespace = NULL, *name = NULL;

    if (sd_bus_path_decode_many(path, PATH_TEMPLATE, &namespace, &name) <= 0)
        return -ENOENT;

    *ret_namespace = TAKE_PTR(namespace);
    *ret_name = TAKE_PTR(name);
    return 0;
}

char *bus_kind_path(const char *prefix, const char *kind, const char *namespace, const char *name) {
    _cleanup_free_ char *template = xasprintf("%s/%%/%%/%%", prefix);
    char *path = NULL;

    /* With a valid template, this fails only if memory runs out. */
    (void) sd_bus_path_encode_many(&path, template, kind, namespace, name);
    return alloc_check(path);
}

char *bus_job_path(const char *kind, const char *namespace, const char *name) {
    return bus_kind_path(BUS_PATH_JOBS, kind, namespace, name);
}

int bus_kind_path_parse(const char *prefix, const char *path, char **ret_kind, char **ret_namespace,
                        char **ret_name) {
    _cleanup_free_ char *template = xasprintf("%s/%%/%%/%%", prefix);

    return sd_bus_path_decode_many(path, template, ret_kind, ret_namespace, ret_name) > 0 ? 0 : -ENOENT;
}

static char *with_initial(const char *s, int (*convert)(int)) {
    char *copy = alloc_check(xstrdup(s));

    copy[0] = (char) convert((unsigned char) copy[0]);
    return copy;
}

char *bus_name_from_key(const char *key) {
    return with_initial(key, toupper);
}

char *bus_name_to_key(const char *name) {
    return with_initial(name, tolower);
}

static const char *signature_of(const char *key, Json *value) {
    switch (json_object_get_type(value)) {
    case json_type_boolean:
        return "b";
    case json_type_int:
        return text_has_suffix(strempty(key), "USec") || text_has_suffix(strempty(key), "Bytes") ? "t" : "u";
    case json_type_array:
        /* The key decides, since an empty array has no element to take the type from. */
        return strv_contains(STRV("namespaces", "images", "names"), strempty(key)) ? "as" : "aa{sv}";
    case json_type_object:
        return "a{sv}";
    default:
        return "s";
    }
}

static int append_entry(sd_bus_message *message, const char *key, Json *value) {
    _cleanup_free_ char *name = bus_name_from_key(key);

    int r = sd_bus_message_open_container(message, 'e', "sv");
    if (r < 0)
        return r;

    r = sd_bus_message_append(message, "s", name);
    if (r < 0)
        return r;

    r = sd_bus_message_open_container(message, 'v', signature_of(key, value));
    if (r < 0)
        return r;

    r = bus_append_view(message, key, value);
    if (r < 0)
        return r;

    r = sd_bus_message_close_container(message);
    if (r < 0)
        return r;

    return sd_bus_message_close_container(message);
}

static int append_object(sd_bus_message *message, Json *object) {
    int r = sd_bus_message_open_container(message, 'a', "{sv}");
    if (r < 0)
        return r;

    JSON_OBJECT_FOREACH (field, object) {
        r = append_entry(message, field.key, field.value);
        if (r < 0)
            return r;
    }
    return sd_bus_message_close_container(message);
}

static int append_array(sd_bus_message *message, const char *contents, Json *array) {
    int r = sd_bus_message_open_container(message, 'a', contents);
    if (r < 0)
        return r;

    JSON_ARRAY_FOREACH (item, array) {
        r = bus_append_view(message, NULL, item);
        if (r < 0)
            return r;
    }
    return sd_bus_message_close_container(message);
}

int bus_append_view(sd_bus_message *message, const char *key, Json *value) {
    const char *signature = signature_of(key, value);

    switch (signature[0]) {
    case 'a':
        if (signature[1] == '{')
            return append_object(message, value);
        return append_array(message, signature + 1, value);
    case 'b':
        return sd_bus_message_append(message, "b", (int) json_as_bool(value, false));
    case 't':
        return sd_bus_message_append(message, "t", (uint64_t) json_as_int(value, 0));
    case 'u':
        return sd_bus_message_append(message, "u", (uint32_t) json_as_int(value, 0));
    default:
        return sd_bus_message_append(message, "s", strempty(json_as_string(value)));
    }
}

static int read_basic(sd_bus_message *message, char type, Json **ret) {
    union {
        int b;
        uint32_t u;
        uint64_t t;
        const char *s;
    } value;

    int r = sd_bus_message_read_basic(message, type, &value);
    if (r < 0)
        return r;

    if (type == 's' || type == 'o') {
        _cleanup_free_ char *printable = text_printable(value.s);
        *ret = json_string(printable);
    } else if (type == 'b')
        *ret = json_boolean(value.b);
    else
        *ret = json_int(type == 'u' ? value.u : (int64_t) MIN(value.t, (uint64_t) INT64_MAX));
    return 0;
}

static int read_entry(sd_bus_message *message, Json *object) {
    _cleanup_json_ Json *value = NULL;
    const char *name;

    int r = sd_bus_message_enter_container(message, 'e', "sv");
    if (r < 0)
        return r;

    r = sd_bus_message_read(message, "s", &name);
    if (r < 0)
        return r;

    r = bus_read_view(message, &value);
    if (r < 0)
        return r;

    _cleanup_free_ char *key = bus_name_to_key(name);
    json_set(object, key, TAKE_PTR(value));
    return sd_bus_message_exit_container(message);
}

static int read_item(sd_bus_message *message, Json *array) {
    Json *item = NULL;

    int r = bus_read_view(message, &item);
    if (r < 0)
        return r;

    json_append(array, item);
    return 0;
}

static int read_array(sd_bus_message *message, const char *contents, Json **ret) {
    bool is_object = streq(contents, "{sv}");
    _cleanup_json_ Json *json = is_object ? json_new_object() : json_new_array();

    int r = sd_bus_message_enter_container(message, 'a', contents);
    if (r < 0)
        return r;

    while ((r = sd_bus_message_at_end(message, false)) == 0) {
        r = is_object ? read_entry(message, json) : read_item(message, json);
        if (r < 0)
            return r;
    }
    if (r < 0)
        return r;

    r = sd_bus_message_exit_container(message);
    if (r < 0)
        return r;

    *ret = TAKE_PTR(json);
    return 0;
}

static int read_variant(sd_bus_message *message, const char *contents, Json **ret) {
    _cleanup_json_ Json *json = NULL;

    int r = sd_bus_message_enter_container(message, 'v', contents);
    if (r < 0)
        return r;

    r = bus_read_view(message, &json);
    if (r < 0)
        return r;

    r = sd_bus_message_exit_container(message);
    if (r < 0)
        return r;

    *ret = TAKE_PTR(json);
    return 0;
}

int bus_read_view(sd_bus_message *message, Json **ret) {
    const char *contents;
    char type;

    int r = sd_bus_message_peek_type(message, &type, &contents);
    if (r < 0)
        return r;
    if (r == 0)
        return -EBADMSG;

    if (strchr("sobut", type))
        return read_basic(message, type, ret);
    if (type == 'v')
        return read_variant(message, contents, ret);
    if (type == 'a' && strv_contains(STRV("{sv}", "a{sv}", "s"), contents))
        return read_array(message, contents, ret);

    *ret = NULL;
    return sd_bus_message_skip(message, NULL);
}
