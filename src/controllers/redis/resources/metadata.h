/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The names and labels of a RedisCluster's children. Each function takes the cluster's name, and returns a
 * new reference. */

#include "api/names.h"
#include "lib/base/json.h"

/* The labels that select the cluster's pods. */
Json *redis_selector(const char *cluster);

/* The labels of every child, which include the selector's. */
Json *redis_labels(const char *cluster);

/* The metadata of a child with any name, and of one with a name that child_name() knows. */
Json *redis_metadata(const char *cluster, const char *name);
Json *redis_child_metadata(const char *cluster, Child child);
