/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Reads a file or a pipe through libarchive, which recognises the compression, if there is any, by itself. A
 * zip archive of a single file reads as that file. */

#include "lib/base/buffer.h"
#include "lib/base/error.h"

typedef struct Decompressor Decompressor;

/* Reads from a duplicate of the descriptor, so the caller keeps its own. */
int decompressor_new(int fd, Decompressor **ret, Error *error);
void decompressor_free(Decompressor *decompressor);
DEFINE_CLEANUP(Decompressor *, decompressor_free)

/* Appends the next piece of the contents and returns 1, or returns 0 at the end. Compressed data that is cut
 * short or damaged gives -EBADMSG, at the latest in place of the end. */
int decompressor_read(Decompressor *decompressor, Buffer *contents, Error *error);

/* How many bytes have been taken from the descriptor. */
uint64_t decompressor_offset(const Decompressor *decompressor);
