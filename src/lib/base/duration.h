/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "lib/base/clock.h"

/* One or more numbers, each with a unit out of us, ms, s, m, h, d and w: 500ms, 1.5s, 1m30s, 7d. */
int duration_parse(const char *s, usec_t *ret);

/* For a person, to the two largest units: 250ms, 1.5s, 3m20s, 5d2h. duration_parse() takes it. */
char *duration_format(usec_t duration);
