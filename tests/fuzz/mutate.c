/* SPDX-License-Identifier: Apache-2.0 */
/* A custom mutator for libFuzzer. Changing a byte nearly always makes JSON invalid, which would test only
 * json-c. So where a line of the input is a JSON object, most mutations change one value in its tree
 * instead. */

#include "fuzz.h"
#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"

#define GROWTH 32

/* A value within its parent. */
typedef struct Place {
    Json *parent, *value;
    const char *key; /* NULL in an array */
    size_t index;
} Place;

static const char *const constants[] = {
    "null",
    "true",
    "false",
    "{}",
    "[]",
    "[null]",
    "[{}]",
    "\"\"",
    "\"a\\u0000b\"",
    "1.5",
    "-1",
    "0",
    "1",
    "2",
    "8",
    "9",
    "65536",
    "2147483647",
    "4294967296",
    "9223372036854775807",
    "-9223372036854775808",
};

static size_t draw(unsigned *seed, size_t count) {
    return (size_t) rand_r(seed) % count;
}

/* Chooses one value of the tree at random, each with the same chance, by reservoir sampling. */
static void place_choose(Json *json, unsigned *seed, size_t *seen, Place *chosen) {
    JSON_OBJECT_FOREACH (field, json) {
        if (draw(seed, ++*seen) == 0)
            *chosen = (Place){json, field.value, field.key};
        place_choose(field.value, seed, seen, chosen);
    }
    JSON_ARRAY_FOREACH (item, json) {
        if (draw(seed, ++*seen) == 0)
            *chosen = (Place){json, item, NULL, item_index};
        place_choose(item, seed, seen, chosen);
    }
}

static char *text_mutated(const char *text) {
    size_t size = strlen(text);
    char *copy = new0(char, size + GROWTH + 1);

    memcpy(copy, text, size + 1);
    copy[LLVMFuzzerMutate((uint8_t *) copy, size, size + GROWTH)] = '\0';
    return copy;
}

static Json *value_mutated(Json *value, unsigned *seed) {
    if (json_as_string(value) && draw(seed, 4) > 0) {
        _cleanup_free_ char *text = text_mutated(json_as_string(value));

        return json_string(text);
    }

    const char *constant = constants[draw(seed, ELEMENTSOF(constants))];
    return fuzz_json((const uint8_t *) constant, strlen(constant));
}

static void place_put(const Place *place, Json *value) {
    if (place->key)
        json_object_object_add(place->parent, place->key, value);
    else
        json_object_array_put_idx(place->parent, place->index, value);
}

static void tree_mutate(Json *tree, unsigned *seed) {
    Place place = {}, other = {};

    place_choose(tree, seed, &(size_t){0}, &place);
    place_choose(tree, seed, &(size_t){0}, &other);
    if (!place.parent)
        return;

    size_t choice = draw(seed, 10);
    if (choice == 0 && place.key)
        json_set(place.parent, place.key, NULL);
    else if (choice == 0)
        json_object_array_del_idx(place.parent, place.index, 1);
    else if (choice == 1 && place.key) {
        _cleanup_free_ char *key = text_mutated(place.key);

        json_set(place.parent, key, json_copy(place.value));
    } else if (choice == 1)
        json_append(place.parent, json_copy(place.value));
    else
        place_put(&place, choice == 2 ? json_copy(other.value) : value_mutated(place.value, seed));
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    size_t at = draw(&seed, size + 1);
    const uint8_t *before = memrchr(data, '\n', at), *after = memchr(data + at, '\n', size - at);
    const uint8_t *start = before ? before + 1 : data, *end = after ?: data + size;
    _cleanup_json_ Json *tree =
        start < end && *start == '{' ? fuzz_json(start, (size_t) (end - start)) : NULL;
    _cleanup_buffer_ Buffer result = {};

    if (!tree || draw(&seed, 8) == 0)
        return LLVMFuzzerMutate(data, size, max_size);

    tree_mutate(tree, &seed);
    _cleanup_free_ char *line = json_format(tree);
    buffer_append(&result, data, (size_t) (start - data));
    buffer_puts(&result, line);
    buffer_append(&result, end, (size_t) (data + size - end));
    if (result.size > max_size)
        return LLVMFuzzerMutate(data, size, max_size);

    memcpy(data, result.data, result.size);
    return result.size;
}
