/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Finds what a mistyped word was probably meant to be, for "did you mean". Start with a Suggestion in which
 * only typed is set, offer every candidate, and then read best. */

#include "lib/base/macro.h"

typedef struct Suggestion {
    const char *typed;
    const char *best; /* borrowed from the candidates; NULL while none is close */
    size_t distance;
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *candidate);
