/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/suggest.h"

#include <ctype.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define LENGTH_MAX 256
#define PREFIX_MIN 3

static bool same(char a, char b) {
    return tolower((unsigned char) a) == tolower((unsigned char) b);
}

/* How many characters must be added, dropped, replaced or swapped with their neighbour. */
static size_t edit_distance(const char *a, const char *b) {
    size_t rows = strlen(a) + 1, columns = strlen(b) + 1;
    _cleanup_free_ size_t *table = new0(size_t, rows * columns);

    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < columns; j++) {
            size_t *cell = &table[i * columns + j];

            if (i == 0 || j == 0) {
                *cell = i + j;
                continue;
            }
            *cell = MIN(*(cell - 1), *(cell - columns)) + 1;
            *cell = MIN(*cell, *(cell - columns - 1) + !same(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                *cell = MIN(*cell, *(cell - 2 * columns - 2) + 1);
        }
    return table[rows * columns - 1];
}

void suggestion_offer(Suggestion *suggestion, const char *candidate) {
    size_t length = strlen(suggestion->typed);

    if (!candidate || length > LENGTH_MAX || strlen(candidate) > LENGTH_MAX)
        return;

    size_t distance = edit_distance(suggestion->typed, candidate);
    bool close = distance <= MAX(length / 3, 1) ||
                 (length >= PREFIX_MIN && text_skip_prefix(candidate, suggestion->typed));
    if (close && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
