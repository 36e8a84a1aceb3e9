/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/init/files.h"

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "protocol/agent.h"

#define FILE_SIZE_MAX MIB /* Kubernetes allows no more for all the keys together */

static int read_file(const char *directory, const char *key, InitFiles *files, Error *error) {
    _cleanup_free_ char *path = xasprintf("%s/%s", directory, key), *text = NULL;
    size_t size;

    ARRAY_FOREACH (other, files->items, files->count)
        if (streq(other->key, key))
            return error_set(error, -EINVAL, "the ConfigMap and the Secret both have the key %s", key);
    if (text_has_suffix(key, ".sh"))
        return error_set(error, -EINVAL, "%s is a shell script, and only SQL can be run", key);

    int r = file_read(path, FILE_SIZE_MAX, &text, &size);
    if (r < 0)
        return error_set(error, -EIO, "cannot read %s: %s", path, strerror(-r));
    if (strlen(text) != size)
        return error_set(error, -EINVAL,
                         "%s has NUL bytes, as a compressed file or UTF-16 has. Store it as plain UTF-8",
                         key);

    Script script = script_open(text);
    files->items = alloc_check(reallocarray(files->items, files->count + 1, sizeof(InitFile)));
    files->items[files->count++] = (InitFile){xstrdup(key), TAKE_PTR(text), script};
    return 0;
}

/* The kubelet keeps the keys in a directory that ..data links to, and replaces that link to update them. So
 * the link is resolved once, and all files are of one version, or else fail to open. The volume is optional,
 * so that members also start once its object has been deleted, and it is then empty. */
static int read_source(const char *directory, const char *source, InitFiles *files, Error *error) {
    _cleanup_free_ char *mount = xasprintf("%s/%s", directory, source), *link = xasprintf("%s/..data", mount);
    size_t before = files->count;

    if (!path_exists(mount))
        return 0;

    _cleanup_free_ char *path = realpath(link, NULL);
    _cleanup_(closedirp) DIR *listing = path ? opendir(path) : NULL;
    if (!listing)
        return error_set(error, -EIO, "cannot read %s: %s", link, strerror(errno));

    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (streq(entry->d_name, ".") || streq(entry->d_name, ".."))
            continue;

        int r = read_file(path, entry->d_name, files, error);
        if (r < 0)
            return r;
    }

    _cleanup_free_ char *now = realpath(link, NULL);
    if (!streq(now, path))
        return error_set(error, -EAGAIN, "the files of spec.init.%s are being updated", source);
    if (files->count == before)
        return error_set(error, -EINVAL, "the object that spec.init.%s names does not exist, or has no keys",
                         source);
    return 0;
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(((const InitFile *) a)->key, ((const InitFile *) b)->key);
}

int init_files_read(const char *directory, InitFiles *ret, Error *error) {
    _cleanup_(init_files_done) InitFiles files = {};

    STRV_FOREACH (source, STRV(AGENT_INIT_CONFIG_MAP, AGENT_INIT_SECRET)) {
        int r = read_source(directory, *source, &files, error);
        if (r < 0)
            return r;
    }
    if (files.count == 0)
        return error_set(error, -EAGAIN, "this pod does not have the files of spec.init");

    qsort(files.items, files.count, sizeof(InitFile), compare_keys);
    *ret = TAKE_STRUCT(files);
    return 0;
}

void init_files_done(InitFiles *files) {
    ARRAY_FOREACH (file, files->items, files->count) {
        free(file->key);
        free(file->text);
    }
    free(files->items);
    *files = (InitFiles){};
}
