/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A map from strings to pointers, which iterates in the order of insertion. It keeps its own copies of the
 * keys. It owns the values if it was created with a function to free them. Functions that only read or remove
 * treat a NULL map as empty. */

#include "lib/base/macro.h"

typedef struct Hashmap Hashmap;
typedef void (*HashmapFree)(void *value);

Hashmap *hashmap_new(HashmapFree free_value) _returns_nonnull_;
void hashmap_free(Hashmap *map);
DEFINE_CLEANUP(Hashmap *, hashmap_free)

size_t hashmap_size(Hashmap *map);
bool hashmap_contains(Hashmap *map, const char *key);
void *hashmap_get(Hashmap *map, const char *key);

/* Both free the previous value, if the map owns its values. They do so after the value has left the map, so
 * its destructor may use the map. */
void hashmap_put(Hashmap *map, const char *key, void *value);
bool hashmap_remove(Hashmap *map, const char *key);

/* Removes the key and returns its value, which the caller then owns. Returns NULL if the key is missing. */
void *hashmap_steal(Hashmap *map, const char *key);

/* Iterates with entry.key and entry.value. The body may remove the current entry. It must not remove any
 * other entry, or add one. */
#define HASHMAP_FOREACH(entry, map) \
    for (HashmapCursor entry = hashmap_cursor(map); hashmap_cursor_next(&entry);)

typedef struct HashmapCursor {
    const char *key;
    void *value;
    struct lh_entry *next;
} HashmapCursor;

HashmapCursor hashmap_cursor(Hashmap *map);
bool hashmap_cursor_next(HashmapCursor *cursor);
