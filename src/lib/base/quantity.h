/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Parses amounts as people write them in a manifest. Each function returns -EINVAL for malformed or negative
 * text, and -ERANGE for an amount above INT64_MAX. Fractions are rounded up, as in Kubernetes. */

#include "lib/base/macro.h"

#define KIB ((uint64_t) 1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* A Kubernetes quantity, where 2G is 2 * 10^9 and 2Gi is 2 * 2^30. The second function returns thousandths,
 * for CPUs. */
int quantity_parse(const char *s, uint64_t *ret);
int quantity_parse_milli(const char *s, uint64_t *ret);

/* A size for mysqld, where every unit is binary: 2G, 2g, 2Gi, 2GB and 2048M are all 2 GiB. */
int mysql_size_parse(const char *s, uint64_t *ret);
