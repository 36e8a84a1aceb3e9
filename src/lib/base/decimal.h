/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The number in front of a unit, kept exact: 1.1Gi and 0.3s must not depend on floating point. */

#include "lib/base/macro.h"

/* digits * 10^exponent */
typedef struct Decimal {
    uint64_t digits;
    int exponent;
} Decimal;

/* Reads 12, 1.5, 1. or .5 and moves *s past it. */
int decimal_scan(const char **s, Decimal *ret);

/* The product, rounded up. -ERANGE beyond INT64_MAX. */
int decimal_multiply(Decimal decimal, uint64_t factor, uint64_t *ret);
