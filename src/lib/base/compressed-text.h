/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Keeps a string in little memory, by deflating it with a dictionary: another string that resembles it. The
 * informers use this for cached objects, since the objects of one kind share most of their text. */

typedef struct CompressedText CompressedText;

/* With a NULL dictionary the text is stored uncompressed. The dictionary is not copied, and must outlive the
 * result. Release the result with free(). */
CompressedText *compressed_text_new(const char *text, const char *dictionary);

/* Returns the original text, which the caller frees. Returns NULL for NULL. */
char *compressed_text_expand(const CompressedText *compressed);
