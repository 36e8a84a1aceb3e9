/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Amounts as people write them in a manifest. Malformed or negative text is -EINVAL, and an amount beyond
 * INT64_MAX is -ERANGE. Fractions round up, as in Kubernetes. */

#include "lib/base/macro.h"

#define KIB ((uint64_t) 1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* A Kubernetes quantity, where 2G is 2 * 10^9 and 2Gi is 2 * 2^30. */
int quantity_parse(const char *s, uint64_t *ret);
int quantity_parse_milli(const char *s, uint64_t *ret);

/* A size for mysqld, where every unit is binary: 2G, 2g, 2Gi, 2GB and 2048M are all 2 GiB. */
int mysql_size_parse(const char *s, uint64_t *ret);
