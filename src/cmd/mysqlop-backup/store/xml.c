/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/store/xml.h"

#include <expat.h>
#include <limits.h>

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"

#define DEPTH_MAX 8
#define ELEMENTS_MAX 30000 /* a page of a listing has 1,000 objects, of about ten elements each */

typedef struct Reader {
    XML_Parser parser;
    Json *open[DEPTH_MAX + 1]; /* the children so far of each open element; the first is the document */
    size_t depth;
    size_t elements;
    Buffer text;
} Reader;

static void on_start(void *userdata, const char *name, const char **attributes) {
    Reader *reader = userdata;

    if (++reader->elements > ELEMENTS_MAX)
        XML_StopParser(reader->parser, XML_FALSE);

    buffer_done(&reader->text);
    if (++reader->depth <= DEPTH_MAX)
        reader->open[reader->depth] = json_new_object();
}

static void on_text(void *userdata, const char *text, int size) {
    buffer_append(&((Reader *) userdata)->text, text, (size_t) size);
}

static void on_end(void *userdata, const char *name) {
    Reader *reader = userdata;

    if (reader->depth-- > DEPTH_MAX)
        return;

    _cleanup_json_ Json *children = TAKE_PTR(reader->open[reader->depth + 1]);
    Json *parent = reader->open[reader->depth];
    if (!json_get(parent, name))
        json_set(parent, name, json_new_array());
    json_append(json_get(parent, name), json_object_object_length(children) > 0
                                            ? json_ref(children)
                                            : json_string(strempty(reader->text.data)));
}

/* S3 never sends a DOCTYPE, and the entities that a DOCTYPE defines could expand without bound. */
static void on_doctype(void *userdata, const char *name, const char *system, const char *public,
                       int internal) {
    XML_StopParser(((Reader *) userdata)->parser, XML_FALSE);
}

Json *xml_parse(const char *text, size_t size) {
    Reader reader = {.parser = alloc_check(XML_ParserCreate(NULL)), .open = {json_new_object()}};

    XML_SetUserData(reader.parser, &reader);
    XML_SetElementHandler(reader.parser, on_start, on_end);
    XML_SetCharacterDataHandler(reader.parser, on_text);
    XML_SetStartDoctypeDeclHandler(reader.parser, on_doctype);

    bool valid = size <= INT_MAX && XML_Parse(reader.parser, text, (int) size, true) == XML_STATUS_OK;
    Json *document = valid ? TAKE_PTR(reader.open[0]) : NULL;

    ARRAY_FOREACH (element, reader.open, ELEMENTSOF(reader.open))
        json_unref(*element);
    buffer_done(&reader.text);
    XML_ParserFree(reader.parser);
    return document;
}

Json *xml_child(Json *element, const char *name) {
    Json *children = json_get(element, name);

    return json_length(children) > 0 ? json_object_array_get_idx(children, 0) : NULL;
}

const char *xml_text(Json *element, const char *name) {
    return json_as_string(xml_child(element, name));
}

char *xml_escape(const char *s) {
    Buffer escaped = {};

    for (; *s; s++)
        if (strchr("<>&", *s))
            buffer_printf(&escaped, "&#%d;", *s);
        else
            buffer_append(&escaped, s, 1);
    return buffer_steal(&escaped);
}
