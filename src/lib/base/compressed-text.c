/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/compressed-text.h"

#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "lib/base/alloc.h"

/* Raw deflate, with tables that are quick to set up, and that reach as far back as most models are long. */
#define WINDOW_BITS (-13)
#define MEMORY_LEVEL 5

struct Squeezed {
    const char *model; /* NULL if the bytes are the text itself */
    unsigned length;   /* of the text */
    unsigned size;
    unsigned char bytes[];
};

/* With our own arguments and data, zlib fails only for lack of memory. */
static void expect(int result, int wanted) {
    if (result != wanted)
        alloc_check(NULL);
}

static Squeezed *squeezed_from(const char *model, unsigned length, const void *bytes, size_t size) {
    Squeezed *squeezed = xcalloc(1, sizeof(Squeezed) + size);

    *squeezed = (Squeezed){model, length, (unsigned) size};
    memcpy(squeezed->bytes, bytes, size);
    return squeezed;
}

Squeezed *squeezed_new(const char *text, const char *model) {
    unsigned length = (unsigned) strlen(text);
    z_stream stream = {.next_in = (const Bytef *) text, .avail_in = length};

    if (!model)
        return squeezed_from(NULL, length, text, length);

    expect(deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, WINDOW_BITS, MEMORY_LEVEL,
                        Z_DEFAULT_STRATEGY),
           Z_OK);
    expect(deflateSetDictionary(&stream, (const Bytef *) model, (uInt) strlen(model)), Z_OK);

    stream.avail_out = (uInt) deflateBound(&stream, length);
    _cleanup_free_ Bytef *bytes = stream.next_out = new0(Bytef, stream.avail_out);
    expect(deflate(&stream, Z_FINISH), Z_STREAM_END);
    deflateEnd(&stream);
    return squeezed_from(model, length, bytes, stream.total_out);
}

char *squeezed_text(const Squeezed *squeezed) {
    if (!squeezed)
        return NULL;

    char *text = new0(char, squeezed->length + 1);
    if (!squeezed->model)
        return memcpy(text, squeezed->bytes, squeezed->length);

    z_stream stream = {.next_in = squeezed->bytes,
                       .avail_in = squeezed->size,
                       .next_out = (Bytef *) text,
                       .avail_out = squeezed->length + 1};
    expect(inflateInit2(&stream, WINDOW_BITS), Z_OK);
    expect(inflateSetDictionary(&stream, (const Bytef *) squeezed->model, (uInt) strlen(squeezed->model)),
           Z_OK);
    expect(inflate(&stream, Z_FINISH), Z_STREAM_END);
    inflateEnd(&stream);
    return text;
}
