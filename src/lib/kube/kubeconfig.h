/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* kubeconfig files, merged as kubectl merges them. */

#include "lib/base/json.h"

/* Gives {"current-context": name, "clusters": {name: cluster}, "users": {...}, "contexts": {...}}, in which
 * the fields that we read have the right types and every path is absolute. The first file to name an entry
 * supplies all of it. Files that do not exist are skipped, but -ENOENT if none does. */
int kubeconfig_merge(char *const *paths, Json **ret, Error *error);

/* The path itself, or words to show in its place if it may be a secret. */
const char *kubeconfig_path_shown(const char *path);
