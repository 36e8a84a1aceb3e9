/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/kube/kubeconfig.h"

#include <libgen.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/base/yaml.h"

#define PATH_PART_MAX 128

typedef struct Field {
    const char *name;
    json_type type;
    bool is_path;
} Field;

static const Field file_fields[] = {
    {"current-context", json_type_string},
    {"clusters", json_type_array},
    {"users", json_type_array},
    {"contexts", json_type_array},
    {},
};

static const Field cluster_fields[] = {
    {"server", json_type_string},
    {"certificate-authority", json_type_string, .is_path = true},
    {"certificate-authority-data", json_type_string},
    {"insecure-skip-tls-verify", json_type_boolean},
    {"tls-server-name", json_type_string},
    {"proxy-url", json_type_string},
    {},
};

static const Field user_fields[] = {
    {"client-certificate", json_type_string, .is_path = true},
    {"client-certificate-data", json_type_string},
    {"client-key", json_type_string, .is_path = true},
    {"client-key-data", json_type_string},
    {"token", json_type_string},
    {"tokenFile", json_type_string, .is_path = true},
    {"username", json_type_string},
    {"password", json_type_string},
    {"as", json_type_string},
    {"as-uid", json_type_string},
    {"as-groups", json_type_array},
    {"as-user-extra", json_type_object},
    {"exec", json_type_object},
    {},
};

static const Field exec_fields[] = {
    {"apiVersion", json_type_string},
    {"command", json_type_string},
    {"args", json_type_array},
    {"env", json_type_array},
    {"interactiveMode", json_type_string},
    {"provideClusterInfo", json_type_boolean},
    {},
};

static const Field context_fields[] = {
    {"cluster", json_type_string},
    {"user", json_type_string},
    {"namespace", json_type_string},
    {},
};

static const struct {
    const char *list;
    const char *entry;
    const Field *fields;
} sections[] = {
    {"clusters", "cluster", cluster_fields},
    {"users", "user", user_fields},
    {"contexts", "context", context_fields},
};

static const char *const type_names[] = {
    [json_type_string] = "a string",
    [json_type_boolean] = "true or false",
    [json_type_array] = "a list",
    [json_type_object] = "a mapping",
};

/* People easily paste a key, a token or a whole kubeconfig where its path belongs. */
const char *kubeconfig_path_shown(const char *path) {
    bool suspect = strpbrk(path, "\n{");

    for (const char *part = path; *part && !suspect; part += strspn(part, "/")) {
        size_t length = strcspn(part, "/");

        suspect = length > PATH_PART_MAX;
        part += length;
    }
    return suspect ? "(what looks like a file's contents, and not its path)" : path;
}

static void make_absolute(Json *object, const char *key, const char *directory) {
    const char *path = json_get_string(object, key);

    if (path[0] != '/')
        json_set(object, key, json_stringf("%s/%s", directory, path));
}

/* Spaces inside quotes, or the final newline of a block scalar, are never meant as part of a name, a path or
 * an address. Only a password may contain them. */
static void strip_field(Json *object, const char *key) {
    _cleanup_free_ char *copy = xstrdup(json_get_string(object, key));

    if (copy && !streq(key, "password"))
        json_set(object, key, json_string(text_strip(copy)));
}

/* Checks the types of the fields and makes their paths absolute. Also removes empty strings, which mean the
 * same as a missing field. */
static int normalize(Json *object, const Field *fields, const char *directory, Error *error) {
    if (!json_object_is_type(object, json_type_object))
        return error_set(error, -EINVAL, "not a mapping");

    for (const Field *field = fields; field->name; field++) {
        strip_field(object, field->name);

        Json *value = json_get(object, field->name);
        if (!value || streq(json_as_string(value), ""))
            json_set(object, field->name, NULL);
        else if (!json_object_is_type(value, field->type))
            return error_set(error, -EINVAL, "%s must be %s", field->name, type_names[field->type]);
        else if (field->is_path)
            make_absolute(object, field->name, directory);
    }
    return 0;
}

static int normalize_entry(Json *entry, const Field *fields, const char *directory, Error *error) {
    int r = normalize(entry, fields, directory, error);
    if (r < 0)
        return r;

    Json *exec = json_get(entry, "exec");
    if (!exec)
        return 0;

    r = normalize(exec, exec_fields, directory, error);
    if (r < 0)
        return error_wrap(error, r, "exec");

    /* A command without a slash is looked for in $PATH. */
    if (strchr(strempty(json_get_string(exec, "command")), '/'))
        make_absolute(exec, "command", directory);
    return 0;
}

static int merge_document(Json *merged, Json *document, const char *directory, Error *error) {
    int r = normalize(document, file_fields, directory, error);
    if (r < 0)
        return r;

    if (!json_get(merged, "current-context"))
        json_set(merged, "current-context", json_ref(json_get(document, "current-context")));

    ARRAY_FOREACH (section, sections, ELEMENTSOF(sections))
        JSON_ARRAY_FOREACH (item, json_get(document, section->list)) {
            strip_field(item, "name");

            const char *name = json_get_string(item, "name");
            Json *given = json_get(item, section->entry);

            if (!name)
                return error_set(error, -EINVAL, "each of the %s needs a name that is a string",
                                 section->list);
            if (json_get(merged, section->list, name))
                continue;

            _cleanup_json_ Json *entry = given ? json_ref(given) : json_new_object();
            r = normalize_entry(entry, section->fields, directory, error);
            if (r < 0)
                return error_wrap(error, r, "%s \"%s\"", section->entry, name);
            json_set(json_get(merged, section->list), name, TAKE_PTR(entry));
        }
    return 0;
}

static int merge_file(Json *merged, const char *path, Error *error) {
    _cleanup_json_ Json *document = NULL;
    _cleanup_free_ char *text = NULL;
    size_t size = 0;

    int r = file_read(path, YAML_SIZE_MAX, &text, &size);
    if (r < 0)
        return error_set(error, r, "%s", strerror(-r));

    r = yaml_parse(text, size, &document, error);
    if (r < 0 || !document)
        return r;

    _cleanup_free_ char *here = path[0] == '/' ? NULL : get_current_dir_name();
    _cleanup_free_ char *absolute = here ? xasprintf("%s/%s", here, path) : xstrdup(path);
    return merge_document(merged, document, dirname(absolute), error);
}

int kubeconfig_merge(char *const *paths, Json **ret, Error *error) {
    _cleanup_json_ Json *merged = json_new_object();
    bool found = false;

    ARRAY_FOREACH (section, sections, ELEMENTSOF(sections))
        json_set(merged, section->list, json_new_object());

    STRV_FOREACH (path, paths) {
        _cleanup_error_ Error cause = {};

        int r = merge_file(merged, *path, &cause);
        if (r < 0 && r != -ENOENT)
            return error_set(error, r, "kubeconfig %s: %s", *path, error_message(&cause, r));
        found |= r >= 0;
    }

    if (!found) {
        _cleanup_free_ char *list = strv_join(paths, " or ");
        return error_set(error, -ENOENT, "there is no kubeconfig at %s", list);
    }

    *ret = TAKE_PTR(merged);
    return 0;
}
