/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/decimal.h"

int decimal_scan(const char **s, Decimal *ret) {
    Decimal decimal = {};
    bool seen_digit = false, seen_point = false;
    const char *p = *s;

    for (;; p++) {
        if (*p == '.' && !seen_point) {
            seen_point = true;
            continue;
        }
        if (*p < '0' || *p > '9')
            break;

        if (__builtin_mul_overflow(decimal.digits, 10, &decimal.digits) ||
            __builtin_add_overflow(decimal.digits, *p - '0', &decimal.digits))
            return -ERANGE;
        if (seen_point)
            decimal.exponent--;
        seen_digit = true;
    }
    if (!seen_digit)
        return -EINVAL;

    *s = p;
    *ret = decimal;
    return 0;
}

int decimal_multiply(Decimal decimal, uint64_t factor, uint64_t *ret) {
    unsigned __int128 value = (unsigned __int128) decimal.digits * factor;

    for (int e = decimal.exponent; e < 0; e++)
        value = value / 10 + (value % 10 != 0);
    for (int e = decimal.exponent; e > 0 && value <= INT64_MAX; e--)
        value *= 10;
    if (value > INT64_MAX)
        return -ERANGE;

    *ret = (uint64_t) value;
    return 0;
}
