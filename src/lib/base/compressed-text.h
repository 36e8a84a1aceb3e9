/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Text that is kept in little memory, by compressing it against a dictionary: a text that it resembles. */

typedef struct CompressedText CompressedText;

/* Without a dictionary it is merely copied. The dictionary must outlive the result, which goes by free(). */
CompressedText *compressed_text_new(const char *text, const char *dictionary);

/* The text, which belongs to the caller. NULL for NULL. */
char *compressed_text_expand(const CompressedText *compressed);
