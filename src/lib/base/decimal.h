/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Exact decimal numbers, for the parsers of quantities and durations. The values of 1.1Gi and 0.3s must not
 * depend on floating-point rounding. */

#include "lib/base/macro.h"

/* digits * 10^exponent */
typedef struct Decimal {
    uint64_t digits;
    int exponent;
} Decimal;

/* Parses a number such as 12, 1.5, 1. or .5, and moves *s past it. Returns -EINVAL if there is no digit, and
 * -ERANGE if there are too many. */
int decimal_scan(const char **s, Decimal *ret);

/* Multiplies, and rounds up to an integer. Returns -ERANGE if the product exceeds INT64_MAX. */
int decimal_multiply(Decimal decimal, uint64_t factor, uint64_t *ret);
