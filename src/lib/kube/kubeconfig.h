/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Reads kubeconfig files, and merges them as kubectl does. config.h interprets the result. */

#include "lib/base/json.h"

/* Returns a new object of the form {"current-context": name, "clusters": {name: cluster}, "users": {...},
 * "contexts": {...}}. The fields that we use have the right types, and every path is absolute. The first file
 * that names an entry supplies the whole entry. Missing files are skipped, but if all are missing the result
 * is -ENOENT. */
int kubeconfig_merge(char *const *paths, Json **ret, Error *error);

/* For error messages: returns the path itself, or a placeholder if the "path" looks like a secret. */
const char *kubeconfig_path_shown(const char *path);
