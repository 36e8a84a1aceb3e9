/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Strings to pointers, in the order of insertion. A map owns copies of its keys, and owns its values if it
 * was given a function to free them. A NULL map reads as an empty one. */

#include "lib/base/macro.h"

typedef struct Hashmap Hashmap;
typedef void (*HashmapFree)(void *value);

Hashmap *hashmap_new(HashmapFree free_value) _returns_nonnull_;
void hashmap_free(Hashmap *map);
DEFINE_CLEANUP(Hashmap *, hashmap_free)

size_t hashmap_size(Hashmap *map);
bool hashmap_contains(Hashmap *map, const char *key);
void *hashmap_get(Hashmap *map, const char *key);

/* A value that is replaced or removed is freed once it has left the map. */
void hashmap_put(Hashmap *map, const char *key, void *value);
bool hashmap_remove(Hashmap *map, const char *key);

/* Removes the key, and hands its value to the caller. */
void *hashmap_steal(Hashmap *map, const char *key);

/* Gives entry.key and entry.value. The loop may remove the entry that it is at, and no other, and adds none.
 */
#define HASHMAP_FOREACH(entry, map) \
    for (HashmapCursor entry = hashmap_cursor(map); hashmap_cursor_next(&entry);)

typedef struct HashmapCursor {
    const char *key;
    void *value;
    struct lh_entry *next;
} HashmapCursor;

HashmapCursor hashmap_cursor(Hashmap *map);
bool hashmap_cursor_next(HashmapCursor *cursor);
