/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Streams data into and out of a store, compressed with zstd. Both backups and binlog segments use it.
 *
 * A Packer compresses one stream and stores it as one or more objects, the "pieces", noting the SHA-256 of
 * each. An Unpacker reads the pieces back and verifies them. Each holds only one part of STORE_PART_SIZE in
 * memory, however large the stream is, and borrows its Store.
 *
 * If the store has a keyring, a Packer encrypts each piece by itself (cipher.h). A piece's size is always
 * that of the object. The SHA-256 of an encrypted piece is of its encryption header alone: the header is
 * unique, and every block authenticates it, so a second pass over the data would prove nothing more. */

#include "cmd/mysqlop-backup/format/document.h"
#include "cmd/mysqlop-backup/store/store.h"

#define PIECE_NAME_SIZE 80

typedef struct Piece {
    char name[PIECE_NAME_SIZE];
    uint64_t size;
    char sha256[DIGEST_SIZE]; /* if this is empty, only zstd's own checksum is verified */
} Piece;

typedef struct Pieces {
    Piece *items;
    size_t count;
} Pieces;

void pieces_add(Pieces *pieces, const Piece *piece);

typedef struct Packer Packer;

/* piece_size must be a multiple of STORE_PART_SIZE, and the pieces are named NAME.000000 and so on. With a
 * piece_size of 0 there is a single object, named NAME. */
Packer *packer_new(Store *store, const char *folder, const char *name, uint64_t piece_size);
void packer_free(Packer *packer);
DEFINE_CLEANUP(Packer *, packer_free)

/* Puts an uncompressed header of at most DOCUMENT_SIZE_MAX in front of the stream, as a skippable frame that
 * zstd ignores. Call it before writing any data. */
void packer_write_header(Packer *packer, const char *text);
int packer_write(Packer *packer, const void *data, size_t size, Error *error);
int packer_copy(Packer *packer, int fd, uint64_t offset, uint64_t size, Error *error);

/* Completes the last piece, and returns the list of pieces. ret may be NULL. */
int packer_finish(Packer *packer, Pieces *ret, Error *error);

/* Given the first bytes of an object, returns the size of its header's frame. The header's text begins
 * PACKED_HEADER_PREFIX_SIZE bytes into the frame. */
#define PACKED_HEADER_PREFIX_SIZE 8
int packed_header_size(const Buffer *start, size_t *ret);

typedef struct Unpacker Unpacker;

/* Borrows the pieces. */
Unpacker *unpacker_new(Store *store, const char *folder, const Pieces *pieces);
void unpacker_free(Unpacker *unpacker);
DEFINE_CLEANUP(Unpacker *, unpacker_free)

/* Returns the first part, decrypted and still compressed, so that the caller can parse the header. Call it at
 * most once, before unpacker_read(). */
int unpacker_peek(Unpacker *unpacker, const Buffer **ret, Error *error);

/* Known once something has been read. */
bool unpacker_is_encrypted(const Unpacker *unpacker);

/* Points *ret at the next decompressed data, which is valid until the next call, and returns its size.
 * Returns 0 at the end, and only then have all checksums been verified. */
ssize_t unpacker_read(Unpacker *unpacker, const void **ret, Error *error);

/* Instead of unpacker_read(): writes the stream through the packer as it is, without decompressing it. The
 * caller then calls packer_finish(), and nothing else. */
int unpacker_repack(Unpacker *unpacker, Packer *packer, Error *error);
