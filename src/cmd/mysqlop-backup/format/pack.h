/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* One zstd stream on its way into or out of a store, with at most one part of it in memory. */

#include "cmd/mysqlop-backup/format/document.h"
#include "cmd/mysqlop-backup/store/store.h"

#define PIECE_NAME_SIZE 80

/* One of the objects that hold a stream. */
typedef struct Piece {
    char name[PIECE_NAME_SIZE];
    uint64_t size;
    char sha256[DIGEST_SIZE]; /* empty leaves the checking to zstd */
} Piece;

typedef struct Pieces {
    Piece *items;
    size_t count;
} Pieces;

void pieces_add(Pieces *pieces, const Piece *piece);

typedef struct Packer Packer;

/* With a piece size, a multiple of STORE_PART_SIZE, the objects are NAME.000000 and so on. With 0 there is
 * only NAME. */
Packer *packer_new(Store *store, const char *folder, const char *name, uint64_t piece_size);
void packer_free(Packer *packer);
DEFINE_CLEANUP(Packer *, packer_free)

/* Before any data: a note of at most DOCUMENT_SIZE_MAX that zstd skips. */
void packer_write_header(Packer *packer, const char *text);
int packer_write(Packer *packer, const void *data, size_t size, Error *error);
int packer_copy(Packer *packer, int fd, uint64_t offset, uint64_t size, Error *error);

/* ret may be NULL. */
int packer_finish(Packer *packer, Pieces *ret, Error *error);

/* How many bytes of an object its note takes up, of which the first PACKED_HEADER_PREFIX_SIZE are not its
 * text. */
#define PACKED_HEADER_PREFIX_SIZE 8
int packed_header_size(const Buffer *start, size_t *ret);

typedef struct Unpacker Unpacker;

/* Borrows the pieces. */
Unpacker *unpacker_new(Store *store, const char *folder, const Pieces *pieces);
void unpacker_free(Unpacker *unpacker);
DEFINE_CLEANUP(Unpacker *, unpacker_free)

/* Before any data: the first part as it is stored, for its note. */
int unpacker_peek(Unpacker *unpacker, const Buffer **ret, Error *error);

/* The size of the next data, which lasts until the next call. It is 0 at the end, and only then have all
 * checksums been seen to be right. */
ssize_t unpacker_read(Unpacker *unpacker, const void **ret, Error *error);
