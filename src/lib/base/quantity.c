/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/quantity.h"

#include <ctype.h>

#include "lib/base/decimal.h"
#include "lib/base/text.h"

#define EXPONENT_MAX 99

static const struct {
    const char *suffix;
    int exponent;
    unsigned shift;
} suffixes[] = {
    {"n", -9, 0},  {"u", -6, 0},  {"m", -3, 0},  {"", 0, 0},    {"k", 3, 0},   {"M", 6, 0},
    {"G", 9, 0},   {"T", 12, 0},  {"P", 15, 0},  {"E", 18, 0},  {"Ki", 0, 10}, {"Mi", 0, 20},
    {"Gi", 0, 30}, {"Ti", 0, 40}, {"Pi", 0, 50}, {"Ei", 0, 60},
};

/* e3, E+3 or e-3 */
static int exponent_parse(const char *s, int *ret) {
    uint64_t value;

    if (*s != 'e' && *s != 'E')
        return -EINVAL;
    s++;

    bool negative = *s == '-';
    int r = text_to_u64(negative || *s == '+' ? s + 1 : s, &value);
    if (r < 0)
        return r;
    if (value > EXPONENT_MAX)
        return -ERANGE;

    *ret = negative ? -(int) value : (int) value;
    return 0;
}

static int quantity_parse_scaled(const char *s, int scale, uint64_t *ret) {
    Decimal decimal;
    int exponent;

    if (*s == '+')
        s++;
    int r = decimal_scan(&s, &decimal);
    if (r < 0)
        return r;
    decimal.exponent += scale;

    ARRAY_FOREACH (unit, suffixes, ELEMENTSOF(suffixes))
        if (streq(s, unit->suffix)) {
            decimal.exponent += unit->exponent;
            return decimal_multiply(decimal, UINT64_C(1) << unit->shift, ret);
        }

    r = exponent_parse(s, &exponent);
    if (r < 0)
        return r;
    decimal.exponent += exponent;
    return decimal_multiply(decimal, 1, ret);
}

int quantity_parse(const char *s, uint64_t *ret) {
    return quantity_parse_scaled(s, 0, ret);
}

int quantity_parse_milli(const char *s, uint64_t *ret) {
    return quantity_parse_scaled(s, 3, ret);
}

int mysql_size_parse(const char *s, uint64_t *ret) {
    static const char units[] = "KMGT";
    Decimal decimal;

    int r = decimal_scan(&s, &decimal);
    if (r < 0)
        return r;
    if (*s == '\0')
        return decimal.exponent == 0 ? decimal_multiply(decimal, 1, ret) : -EINVAL;

    const char *unit = strchr(units, toupper((unsigned char) *s++));
    if (!unit)
        return -EINVAL;
    if (*s == 'i' || *s == 'I')
        s++;
    if (*s == 'b' || *s == 'B')
        s++;
    if (*s != '\0')
        return -EINVAL;

    return decimal_multiply(decimal, KIB << (10 * (unit - units)), ret);
}
