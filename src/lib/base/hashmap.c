/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/hashmap.h"

#include <json-c/linkhash.h>

#include "lib/base/alloc.h"

#define INITIAL_SLOTS 4

struct Hashmap {
    struct lh_table *table;
    HashmapFree free_value;
    size_t removals;
};

static struct lh_entry *find(Hashmap *map, const char *key) {
    return map && key ? lh_table_lookup_entry(map->table, key) : NULL;
}

static void release(Hashmap *map, void *value) {
    if (value && map->free_value)
        map->free_value(value);
}

static void *take(Hashmap *map, struct lh_entry *entry) {
    _cleanup_free_ char *key = lh_entry_k(entry);
    void *value = lh_entry_v(entry);

    lh_table_delete_entry(map->table, entry);
    map->removals++;
    return value;
}

Hashmap *hashmap_new(HashmapFree free_value) {
    Hashmap *map = new0(Hashmap, 1);

    map->table = alloc_check(lh_kchar_table_new(INITIAL_SLOTS, NULL));
    map->free_value = free_value;
    return map;
}

void hashmap_free(Hashmap *map) {
    if (!map)
        return;

    while (map->table->head)
        release(map, take(map, map->table->head));
    lh_table_free(map->table);
    free(map);
}

size_t hashmap_size(Hashmap *map) {
    return map ? (size_t) lh_table_length(map->table) : 0;
}

bool hashmap_contains(Hashmap *map, const char *key) {
    return find(map, key);
}

void *hashmap_get(Hashmap *map, const char *key) {
    struct lh_entry *entry = find(map, key);

    return entry ? lh_entry_v(entry) : NULL;
}

void hashmap_put(Hashmap *map, const char *key, void *value) {
    struct lh_entry *entry = find(map, key);

    if (entry) {
        void *old = lh_entry_v(entry);

        entry->v = value;
        if (old != value)
            release(map, old);
        return;
    }

    /* json-c leaves a tombstone for each removal, and in a table full of tombstones every failed lookup scans
     * the whole table. Resizing to the same size clears them. */
    if (map->removals > (size_t) map->table->size / 4) {
        map->removals = 0;
        if (lh_table_resize(map->table, map->table->size) < 0)
            abort();
    }
    if (lh_table_insert(map->table, xstrdup(key), value) < 0)
        abort();
}

bool hashmap_remove(Hashmap *map, const char *key) {
    struct lh_entry *entry = find(map, key);

    if (!entry)
        return false;
    release(map, take(map, entry));
    return true;
}

void *hashmap_steal(Hashmap *map, const char *key) {
    struct lh_entry *entry = find(map, key);

    return entry ? take(map, entry) : NULL;
}

HashmapCursor hashmap_cursor(Hashmap *map) {
    return (HashmapCursor){.next = map ? map->table->head : NULL};
}

bool hashmap_cursor_next(HashmapCursor *cursor) {
    struct lh_entry *entry = cursor->next;

    if (!entry)
        return false;
    *cursor = (HashmapCursor){lh_entry_k(entry), lh_entry_v(entry), entry->next};
    return true;
}
