/* SPDX-License-Identifier: Apache-2.0 */
#include <ctype.h>
#include <strings.h>
#include <yaml.h>

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"
#include "lib/base/yaml.h"

static int on_output(void *userdata, unsigned char *data, size_t size) {
    buffer_append(userdata, data, size);
    return 1;
}

/* The events come in a valid order and the output is memory, so only an allocation can fail. */
static void emit(yaml_emitter_t *emitter, yaml_event_t *event, int initialized) {
    if (!initialized || !yaml_emitter_emit(emitter, event))
        abort();
}

/* Whether some reader might take the bare text for a number, a date, a truth value or null. */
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
    /* Where a style cannot hold the text, libyaml turns to double quotes. It escapes all that is not
     * printable ASCII. */
    emit_scalar(emitter, text,
                is_ambiguous(text)   ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
                : strchr(text, '\n') ? YAML_LITERAL_SCALAR_STYLE
                                     : YAML_ANY_SCALAR_STYLE);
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
