/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Durations as people write them, in a manifest or on the command line. */

#include "lib/base/clock.h"

/* Parses one or more numbers, each with one of the units us, ms, s, m, h, d and w: 500ms, 1.5s, 1m30s, 7d.
 * Returns -EINVAL for malformed text, and -ERANGE for more than INT64_MAX microseconds. */
int duration_parse(const char *s, usec_t *ret);

/* Formats a duration for people, truncated to its two largest units: 250ms, 1.5s, 3m20s, 5d2h.
 * duration_parse() accepts the result. The caller frees it. */
char *duration_format(usec_t duration);
