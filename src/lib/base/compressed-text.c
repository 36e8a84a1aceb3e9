/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/compressed-text.h"

#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "lib/base/alloc.h"

/* Raw deflate with an 8 KiB window. Its tables are quick to set up, and it still covers most dictionaries
 * whole. */
#define WINDOW_BITS (-13)
#define MEMORY_LEVEL 5

struct CompressedText {
    const char *dictionary; /* NULL if the text is stored uncompressed */
    unsigned length;        /* of the original text */
    unsigned size;
    unsigned char bytes[];
};

/* With our own arguments and data, zlib fails only for lack of memory. */
static void expect(int result, int wanted) {
    if (result != wanted)
        alloc_check(NULL);
}

static CompressedText *compressed_text_from(const char *dictionary, unsigned length, const void *bytes,
                                            size_t size) {
    CompressedText *compressed = xcalloc(1, sizeof(CompressedText) + size);

    *compressed = (CompressedText){dictionary, length, (unsigned) size};
    memcpy(compressed->bytes, bytes, size);
    return compressed;
}

CompressedText *compressed_text_new(const char *text, const char *dictionary) {
    unsigned length = (unsigned) strlen(text);
    z_stream stream = {.next_in = (const Bytef *) text, .avail_in = length};

    if (!dictionary)
        return compressed_text_from(NULL, length, text, length);

    expect(deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, WINDOW_BITS, MEMORY_LEVEL,
                        Z_DEFAULT_STRATEGY),
           Z_OK);
    expect(deflateSetDictionary(&stream, (const Bytef *) dictionary, (uInt) strlen(dictionary)), Z_OK);

    stream.avail_out = (uInt) deflateBound(&stream, length);
    _cleanup_free_ Bytef *bytes = stream.next_out = new0(Bytef, stream.avail_out);
    expect(deflate(&stream, Z_FINISH), Z_STREAM_END);
    deflateEnd(&stream);
    return compressed_text_from(dictionary, length, bytes, stream.total_out);
}

char *compressed_text_expand(const CompressedText *compressed) {
    if (!compressed)
        return NULL;

    char *text = new0(char, compressed->length + 1);
    if (!compressed->dictionary)
        return memcpy(text, compressed->bytes, compressed->length);

    z_stream stream = {.next_in = compressed->bytes,
                       .avail_in = compressed->size,
                       .next_out = (Bytef *) text,
                       .avail_out = compressed->length + 1};
    expect(inflateInit2(&stream, WINDOW_BITS), Z_OK);
    expect(inflateSetDictionary(&stream, (const Bytef *) compressed->dictionary,
                                (uInt) strlen(compressed->dictionary)),
           Z_OK);
    expect(inflate(&stream, Z_FINISH), Z_STREAM_END);
    inflateEnd(&stream);
    return text;
}
