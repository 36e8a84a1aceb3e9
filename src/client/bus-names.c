/* SPDX-License-Identifier: Apache-2.0 */
#include "client/bus-names.h"

#include "lib/base/alloc.h"

char *bus_kind_path(const char *prefix, const char *kind, const char *namespace, const char *name) {
    _cleanup_free_ char *template = xasprintf("%s/%%/%%/%%", prefix);
    char *path = NULL;

    /* With our templates, only memory can run out. */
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
