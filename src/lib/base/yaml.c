/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/yaml.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>
#include <yaml.h>

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/hashmap.h"
#include "lib/base/text.h"

#define DEPTH_MAX 64

/* Estimated bytes of memory for a node, apart from its text. One budget then limits both the number of nodes
 * and the amount of text. */
#define NODE_COST 128
#define MAPPING_COST 800 /* json-c allocates a hash table for each mapping */
#define COST_MAX (2 * YAML_SIZE_MAX)

/* A node that aliases can refer to. Each alias adds the node's cost and height to the document again. */
typedef struct Anchor {
    Json *value;
    size_t cost;
    unsigned height;
} Anchor;

typedef struct Reader {
    yaml_parser_t parser;
    Hashmap *anchors;
    size_t cost;
    unsigned deepest;
    Error *error;
} Reader;

static int read_node(Reader *reader, const yaml_event_t *event, unsigned depth, Json **ret);

static void anchor_free(void *p) {
    Anchor *anchor = p;

    json_unref(anchor->value);
    free(anchor);
}

static void reader_done(Reader *reader) {
    yaml_parser_delete(&reader->parser);
    hashmap_free(reader->anchors);
}

static int refuse(Reader *reader, const yaml_event_t *event, const char *problem) {
    return error_set(reader->error, -EBADMSG, "line %zu: %s", event->start_mark.line + 1, problem);
}

static int next_event(Reader *reader, yaml_event_t *event) {
    const yaml_parser_t *parser = &reader->parser;

    yaml_event_delete(event);
    if (yaml_parser_parse(&reader->parser, event))
        return 0;

    if (parser->error == YAML_READER_ERROR)
        return error_set(reader->error, -EBADMSG, "byte %zu: %s", parser->problem_offset, parser->problem);
    if (parser->buffer.pointer && *parser->buffer.pointer == '\t')
        return error_set(reader->error, -EBADMSG, "line %zu: YAML is indented with spaces, not tabs",
                         parser->mark.line + 1);
    return error_set(reader->error, -EBADMSG, "line %zu: %s", parser->problem_mark.line + 1,
                     strempty(parser->problem));
}

/* What an unquoted scalar means, by the rules of YAML 1.1, which Kubernetes follows. */
static Json *resolve_plain(const char *text) {
    char *end = NULL;

    if (strv_contains(STRV("", "~", "null", "Null", "NULL"), text))
        return NULL;
    if (strv_contains(STRV("true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON"), text))
        return json_boolean(true);
    if (strv_contains(STRV("false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF"), text))
        return json_boolean(false);

    errno = 0;
    long long integer = strtoll(text, &end, 0);
    if (!*end && errno == 0)
        return json_int(integer);

    if (strpbrk(text, ".eE") && !text[strspn(text, "+-.0123456789eE")]) {
        double real = strtod(text, &end);

        if (!*end && isfinite(real))
            return alloc_check(json_object_new_double(real));
    }
    return json_string(text);
}

static int read_scalar(Reader *reader, const yaml_event_t *event, Json **ret) {
    const char *text = (const char *) event->data.scalar.value, *tag = (const char *) event->data.scalar.tag;

    if (strlen(text) != event->data.scalar.length)
        return refuse(reader, event, "a string holds a NUL character");

    bool plain = tag ? strv_contains(STRV(YAML_NULL_TAG, YAML_BOOL_TAG, YAML_INT_TAG, YAML_FLOAT_TAG), tag)
                     : event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    reader->cost += event->data.scalar.length;
    *ret = plain ? resolve_plain(text) : json_string(text);
    return 0;
}

static int read_sequence(Reader *reader, unsigned depth, Json **ret) {
    _cleanup_(yaml_event_delete) yaml_event_t event = {};
    _cleanup_json_ Json *array = json_new_array();

    for (;;) {
        Json *item = NULL;

        int r = next_event(reader, &event);
        if (r < 0)
            return r;
        if (event.type == YAML_SEQUENCE_END_EVENT)
            break;

        r = read_node(reader, &event, depth + 1, &item);
        if (r < 0)
            return r;
        if (json_object_array_add(array, item) < 0) /* json_append() would drop a null */
            abort();
    }

    *ret = TAKE_PTR(array);
    return 0;
}

static void put_field(Json *object, const char *key, Json *value) {
    if (json_object_object_add(object, key, value) < 0) /* json_set() would drop a null */
        abort();
}

/* Applies the merge key "<<", which adds the keys that the mapping does not have yet. */
static bool merge(Json *object, Json *source) {
    _cleanup_json_ Json *sources =
        json_object_is_type(source, json_type_array) ? json_ref(source) : JSON_ARRAY(json_ref(source));

    JSON_ARRAY_FOREACH (mapping, sources) {
        if (!json_object_is_type(mapping, json_type_object))
            return false;
        JSON_OBJECT_FOREACH (field, mapping)
            if (!json_object_object_get_ex(object, field.key, NULL))
                put_field(object, field.key, json_ref(field.value));
    }
    return true;
}

static int read_field(Reader *reader, const yaml_event_t *key, unsigned depth, Json *object) {
    _cleanup_(yaml_event_delete) yaml_event_t event = {};
    _cleanup_json_ Json *value = NULL, *ignored = NULL;

    if (key->type != YAML_SCALAR_EVENT)
        return refuse(reader, key, "a key must be text");

    int r = read_node(reader, key, depth + 1, &ignored);
    if (r < 0)
        return r;
    r = next_event(reader, &event);
    if (r < 0)
        return r;
    r = read_node(reader, &event, depth + 1, &value);
    if (r < 0)
        return r;

    const char *name = (const char *) key->data.scalar.value;
    if (streq(name, "<<") && key->data.scalar.style == YAML_PLAIN_SCALAR_STYLE)
        return merge(object, value) ? 0 : refuse(reader, key, "only mappings can be merged");

    put_field(object, name, TAKE_PTR(value));
    return 0;
}

static int read_mapping(Reader *reader, unsigned depth, Json **ret) {
    _cleanup_(yaml_event_delete) yaml_event_t key = {};
    _cleanup_json_ Json *object = json_new_object();

    for (;;) {
        int r = next_event(reader, &key);
        if (r < 0)
            return r;
        if (key.type == YAML_MAPPING_END_EVENT)
            break;

        r = read_field(reader, &key, depth, object);
        if (r < 0)
            return r;
    }

    *ret = TAKE_PTR(object);
    return 0;
}

static int charge(Reader *reader, const yaml_event_t *event, size_t cost, unsigned depth) {
    reader->cost += cost;
    reader->deepest = MAX(reader->deepest, depth);

    if (depth > DEPTH_MAX)
        return refuse(reader, event, "the document is nested too deeply");
    if (reader->cost > COST_MAX)
        return refuse(reader, event, "the document expands to too much");
    return 0;
}

/* An alias becomes a deep copy, so that a caller who changes one part of the tree does not change another. */
static int read_alias(Reader *reader, const yaml_event_t *event, unsigned depth, Json **ret) {
    const Anchor *anchor = hashmap_get(reader->anchors, (const char *) event->data.alias.anchor);

    if (!anchor)
        return refuse(reader, event, "an alias has no anchor before it");

    int r = charge(reader, event, anchor->cost, depth + anchor->height);
    if (r < 0)
        return r;

    *ret = json_copy(anchor->value);
    return 0;
}

static int read_node(Reader *reader, const yaml_event_t *event, unsigned depth, Json **ret) {
    size_t cost_before = reader->cost;
    unsigned deepest_before = reader->deepest;
    const yaml_char_t *name;

    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(reader, event, depth, ret);

    reader->deepest = 0;
    int r = charge(reader, event, event->type == YAML_MAPPING_START_EVENT ? MAPPING_COST : NODE_COST, depth);
    if (r < 0)
        return r;

    if (event->type == YAML_SEQUENCE_START_EVENT) {
        name = event->data.sequence_start.anchor;
        r = read_sequence(reader, depth, ret);
    } else if (event->type == YAML_MAPPING_START_EVENT) {
        name = event->data.mapping_start.anchor;
        r = read_mapping(reader, depth, ret);
    } else {
        name = event->data.scalar.anchor;
        r = read_scalar(reader, event, ret);
    }

    if (r >= 0 && name) {
        Anchor *anchor = new0(Anchor, 1);

        *anchor = (Anchor){json_ref(*ret), reader->cost - cost_before, reader->deepest - depth};
        hashmap_put(reader->anchors, (const char *) name, anchor);
    }
    reader->deepest = MAX(reader->deepest, deepest_before);
    return r;
}

int yaml_parse(const char *text, size_t size, Json **ret, Error *error) {
    _cleanup_(reader_done) Reader reader = {.anchors = hashmap_new(anchor_free), .error = error};
    _cleanup_(yaml_event_delete) yaml_event_t event = {};
    _cleanup_json_ Json *document = NULL;
    int r;

    if (size > YAML_SIZE_MAX)
        return error_set(error, -EFBIG, "the YAML text is longer than %zu bytes", YAML_SIZE_MAX);
    if (!yaml_parser_initialize(&reader.parser))
        abort();
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *) strempty(text), size);

    do {
        r = next_event(&reader, &event);
        if (r < 0)
            return r;
    } while (event.type == YAML_STREAM_START_EVENT || event.type == YAML_DOCUMENT_START_EVENT);

    if (event.type != YAML_STREAM_END_EVENT) {
        r = read_node(&reader, &event, 0, &document);
        if (r < 0)
            return r;
    }

    /* A syntax error right after the top-level value shows only in the next event. */
    r = next_event(&reader, &event);
    if (r < 0)
        return r;

    *ret = TAKE_PTR(document);
    return 0;
}

/* Writing. */

static int on_output(void *userdata, unsigned char *data, size_t size) {
    buffer_append(userdata, data, size);
    return 1;
}

/* We emit events in a valid order and write to memory, so only an allocation can fail. */
static void emit(yaml_emitter_t *emitter, yaml_event_t *event, int initialized) {
    if (!initialized || !yaml_emitter_emit(emitter, event))
        abort();
}

/* Whether some YAML parser might read the unquoted text as a number, a date, a boolean or null. */
static bool is_ambiguous(const char *text) {
    STRV_FOREACH (word, STRV("", "~", "null", "true", "false", "yes", "no", "on", "off", "y", "n", "<<", "=",
                             ".inf", "+.inf", "-.inf", ".nan"))
        if (strcasecmp(text, *word) == 0)
            return true;

    return isdigit((unsigned char) text[strspn(text, "+-._")]) &&
           !text[strspn(text, "0123456789abcdefABCDEFxXoO+-._: tTZ")];
}

static void emit_scalar(yaml_emitter_t *emitter, const char *text, yaml_scalar_style_t style) {
    yaml_event_t event;

    if (yaml_scalar_event_initialize(&event, NULL, NULL, (yaml_char_t *) text, -1, 1, 1, style)) {
        emit(emitter, &event, 1);
        return;
    }

    /* YAML cannot carry invalid UTF-8. */
    _cleanup_free_ char *printable = text_printable(text);
    emit(emitter, &event,
         yaml_scalar_event_initialize(&event, NULL, NULL, (yaml_char_t *) printable, -1, 1, 1, style));
}

static void emit_string(yaml_emitter_t *emitter, const char *text) {
    yaml_scalar_style_t style = YAML_ANY_SCALAR_STYLE;

    if (is_ambiguous(text))
        style = YAML_DOUBLE_QUOTED_SCALAR_STYLE;
    else if (strchr(text, '\n'))
        style = YAML_LITERAL_SCALAR_STYLE;

    /* If the style cannot represent the text, libyaml falls back to double quotes, in which it escapes
     * everything but printable ASCII. */
    emit_scalar(emitter, text, style);
}

static void emit_node(yaml_emitter_t *emitter, Json *json) {
    yaml_event_t event;

    switch (json_object_get_type(json)) {
    case json_type_object:
        emit(emitter, &event,
             yaml_mapping_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_MAPPING_STYLE));
        JSON_OBJECT_FOREACH (field, json) {
            emit_string(emitter, field.key);
            emit_node(emitter, field.value);
        }
        emit(emitter, &event, yaml_mapping_end_event_initialize(&event));
        break;
    case json_type_array:
        emit(emitter, &event,
             yaml_sequence_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_SEQUENCE_STYLE));
        JSON_ARRAY_FOREACH (item, json)
            emit_node(emitter, item);
        emit(emitter, &event, yaml_sequence_end_event_initialize(&event));
        break;
    case json_type_string:
        emit_string(emitter, json_as_string(json));
        break;
    default:
        emit_scalar(emitter, json_object_to_json_string(json), YAML_PLAIN_SCALAR_STYLE);
    }
}

char *yaml_format(Json *json) {
    _cleanup_(yaml_emitter_delete) yaml_emitter_t emitter;
    yaml_event_t event;
    Buffer text = {};

    if (!yaml_emitter_initialize(&emitter))
        abort();
    yaml_emitter_set_output(&emitter, on_output, &text);
    yaml_emitter_set_width(&emitter, -1);

    emit(&emitter, &event, yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING));
    emit(&emitter, &event, yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1));
    emit_node(&emitter, json);
    emit(&emitter, &event, yaml_document_end_event_initialize(&event, 1));
    emit(&emitter, &event, yaml_stream_end_event_initialize(&event));
    return buffer_steal(&text);
}
