/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/format/pack.h"

#include <endian.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <zstd.h>

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/cipher.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define LEVEL 1
#define WINDOW_LOG_MAX 23 /* limits the memory that decompressing a stored object can demand */
#define BLOCK_SIZE ((size_t) 256 * 1024)

struct Packer {
    Store *store;
    char *folder, *name;
    uint64_t piece_size;

    /* Data passes from zstd through `output` and `pending` into `part`. */
    Buffer header;   /* what packer_write_header() was given, until it has been passed on */
    ZSTD_CCtx *zstd; /* NULL if the data is already compressed */
    char output[BLOCK_SIZE];
    char pending[CIPHER_BLOCK_SIZE]; /* the contents of the next block, which may turn out to be the last */
    size_t pending_size;
    Cipher cipher;
    char *part;
    size_t part_size;

    EVP_MD_CTX *digest;
    Piece piece;
    Upload upload; /* its key is NULL between two pieces */
    Pieces pieces;
};

struct Unpacker {
    Store *store;
    char *folder;
    const Pieces *pieces;
    size_t index;
    uint64_t offset;

    EVP_MD_CTX *digest;
    bool encrypted; /* all pieces are as the first is */
    Cipher cipher;
    Buffer part;
    ZSTD_DCtx *zstd;
    ZSTD_inBuffer input;
    bool at_frame_end; /* the data so far ends with a complete zstd frame */
    char block[BLOCK_SIZE];
};

void pieces_add(Pieces *pieces, const Piece *piece) {
    pieces->items = xreallocarray(pieces->items, pieces->count + 1, sizeof(Piece));
    pieces->items[pieces->count++] = *piece;
}

static EVP_MD_CTX *digest_new(void) {
    EVP_MD_CTX *digest = alloc_check(EVP_MD_CTX_new());

    EVP_DigestInit_ex(digest, EVP_sha256(), NULL);
    return digest;
}

/* Returns the digest in hexadecimal, and resets the context for the next piece. */
static void digest_end(EVP_MD_CTX *digest, char ret[static DIGEST_SIZE]) {
    uint8_t bytes[DIGEST_SIZE / 2] = {};

    EVP_DigestFinal_ex(digest, bytes, NULL);
    EVP_DigestInit_ex(digest, EVP_sha256(), NULL);
    _cleanup_free_ char *hex = text_hex(bytes, sizeof(bytes));
    memcpy(ret, hex, DIGEST_SIZE);
}

Packer *packer_new(Store *store, const char *folder, const char *name, uint64_t piece_size) {
    Packer *packer = new0(Packer, 1);

    *packer = (Packer){
        .store = store,
        .folder = xstrdup(folder),
        .name = xstrdup(name),
        .piece_size = piece_size,
        .zstd = alloc_check(ZSTD_createCCtx()),
        .part = xreallocarray(NULL, STORE_PART_SIZE, 1),
        .digest = digest_new(),
    };
    ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_checksumFlag, true);
    return packer;
}

void packer_free(Packer *packer) {
    if (!packer)
        return;
    free(packer->folder);
    free(packer->name);
    ZSTD_freeCCtx(packer->zstd);
    buffer_done(&packer->header);
    cipher_done(&packer->cipher);
    free(packer->part);
    EVP_MD_CTX_free(packer->digest);
    upload_done(&packer->upload);
    free(packer->pieces.items);
    free(packer);
}

static int packer_begin_piece(Packer *packer, Error *error) {
    if (packer->piece_size > 0)
        snprintf(packer->piece.name, PIECE_NAME_SIZE, "%s.%06zu", packer->name, packer->pieces.count);
    else
        snprintf(packer->piece.name, PIECE_NAME_SIZE, "%s", packer->name);
    packer->upload.key = xasprintf("%s%s", packer->folder, packer->piece.name);
    if (!packer->store->keyring)
        return 0;

    int r = cipher_begin(&packer->cipher, packer->store, packer->upload.key, NULL, error);
    if (r < 0)
        return r;

    EVP_DigestUpdate(packer->digest, packer->cipher.header, CIPHER_HEADER_SIZE);
    return 0;
}

static int packer_send_part(Packer *packer, bool ends_piece, Error *error) {
    Store *store = packer->store;
    Upload *upload = &packer->upload;
    const void *data = packer->part;
    size_t size = packer->part_size;

    /* A piece that has only one part needs no multipart upload. */
    bool single_part = ends_piece && upload->parts == 0;
    int r = single_part ? store_put(store, upload->key, data, size, error)
                        : store_add_part(store, upload, data, size, error);
    if (r < 0)
        return r;

    if (!store->keyring)
        EVP_DigestUpdate(packer->digest, data, size);
    packer->part_size = 0;
    upload->size += size;
    upload->parts++;
    if (!ends_piece)
        return 0;

    packer->piece.size = upload->size;
    digest_end(packer->digest, packer->piece.sha256);
    pieces_add(&packer->pieces, &packer->piece);
    r = single_part ? 0 : store_complete_upload(store, upload, error);
    upload_done(upload);
    return r;
}

/* Moves the pending data into the part as one block, and sends the part if that completes it. */
static int packer_end_block(Packer *packer, bool last, Error *error) {
    char *block = packer->part + packer->part_size;
    bool ends_piece =
        last || packer->upload.size + packer->part_size + CIPHER_BLOCK_SIZE == packer->piece_size;

    if (packer->store->keyring) {
        packer->part_size +=
            cipher_encrypt_block(&packer->cipher, packer->pending, packer->pending_size, ends_piece, block);
    } else {
        memcpy(block, packer->pending, packer->pending_size);
        packer->part_size += packer->pending_size;
    }
    packer->pending_size = 0;

    if (!ends_piece && packer->part_size < STORE_PART_SIZE)
        return 0;
    return packer_send_part(packer, ends_piece, error);
}

/* A full block is ended only when more data follows it, so the last block is never empty. */
static int packer_emit(Packer *packer, const char *data, size_t size, Error *error) {
    while (size > 0) {
        int r = packer->upload.key ? 0 : packer_begin_piece(packer, error);
        if (r < 0)
            return r;

        size_t capacity = packer->store->keyring ? cipher_capacity(&packer->cipher) : CIPHER_BLOCK_SIZE;
        size_t taken = MIN(size, capacity - packer->pending_size);
        memcpy(packer->pending + packer->pending_size, data, taken);
        packer->pending_size += taken;
        data += taken;
        size -= taken;

        r = size > 0 ? packer_end_block(packer, false, error) : 0;
        if (r < 0)
            return r;
    }
    return 0;
}

static int packer_compress(Packer *packer, ZSTD_inBuffer input, ZSTD_EndDirective mode, Error *error) {
    int r = packer_emit(packer, packer->header.data, packer->header.size, error);
    if (r < 0)
        return r;
    buffer_done(&packer->header);

    for (;;) {
        ZSTD_outBuffer output = {packer->output, BLOCK_SIZE};

        size_t left = ZSTD_compressStream2(packer->zstd, &output, &input, mode);
        if (ZSTD_isError(left))
            return error_set(error, -EIO, "cannot compress: %s", ZSTD_getErrorName(left));

        r = packer_emit(packer, packer->output, output.pos, error);
        if (r < 0)
            return r;
        if (mode == ZSTD_e_end ? left == 0 : input.pos == input.size)
            return 0;
    }
}

void packer_write_header(Packer *packer, const char *text) {
    size_t size = strlen(text);
    uint32_t head[] = {htole32(ZSTD_MAGIC_SKIPPABLE_START), htole32((uint32_t) size)};

    assert(!packer->upload.key && size <= DOCUMENT_SIZE_MAX);
    buffer_append(&packer->header, head, PACKED_HEADER_PREFIX_SIZE);
    buffer_append(&packer->header, text, size);
}

int packed_header_size(const Buffer *start, size_t *ret) {
    uint32_t head[2];

    if (start->size < PACKED_HEADER_PREFIX_SIZE)
        return FAILURE_DAMAGED;
    memcpy(head, start->data, PACKED_HEADER_PREFIX_SIZE);
    if (le32toh(head[0]) != ZSTD_MAGIC_SKIPPABLE_START || le32toh(head[1]) > DOCUMENT_SIZE_MAX)
        return FAILURE_DAMAGED;

    *ret = PACKED_HEADER_PREFIX_SIZE + le32toh(head[1]);
    return 0;
}

int packer_write(Packer *packer, const void *data, size_t size, Error *error) {
    return packer_compress(packer, (ZSTD_inBuffer){data, size}, ZSTD_e_continue, error);
}

int packer_copy(Packer *packer, int fd, uint64_t offset, uint64_t size, Error *error) {
    _cleanup_free_ void *block = xreallocarray(NULL, BLOCK_SIZE, 1);

    for (uint64_t done = 0; done < size;) {
        ssize_t n = pread(fd, block, MIN(BLOCK_SIZE, size - done), (off_t) (offset + done));
        if (n <= 0)
            return error_wrap(error, n < 0 ? errno_negative() : -ENODATA, "cannot read the data to upload");

        int r = packer_write(packer, block, (size_t) n, error);
        if (r < 0)
            return r;
        done += (uint64_t) n;
    }
    return 0;
}

int packer_finish(Packer *packer, Pieces *ret, Error *error) {
    int r = packer->zstd ? packer_compress(packer, (ZSTD_inBuffer){}, ZSTD_e_end, error) : 0;
    if (r < 0)
        return r;

    r = packer_end_block(packer, true, error);
    if (r < 0)
        return r;

    if (ret)
        *ret = TAKE_STRUCT(packer->pieces);
    return 0;
}

Unpacker *unpacker_new(Store *store, const char *folder, const Pieces *pieces) {
    Unpacker *unpacker = new0(Unpacker, 1);

    unpacker->store = store;
    unpacker->folder = xstrdup(folder);
    unpacker->pieces = pieces;
    unpacker->digest = digest_new();
    unpacker->zstd = alloc_check(ZSTD_createDCtx());
    ZSTD_DCtx_setParameter(unpacker->zstd, ZSTD_d_windowLogMax, WINDOW_LOG_MAX);
    return unpacker;
}

void unpacker_free(Unpacker *unpacker) {
    if (!unpacker)
        return;
    free(unpacker->folder);
    EVP_MD_CTX_free(unpacker->digest);
    cipher_done(&unpacker->cipher);
    buffer_done(&unpacker->part);
    ZSTD_freeDCtx(unpacker->zstd);
    free(unpacker);
}

/* Names the piece that the last part came from. After the last part of a piece, the index has already moved
 * on. */
static int unpacker_fail(const Unpacker *unpacker, const char *how, Error *error) {
    size_t index = unpacker->index - (unpacker->offset == 0 && unpacker->index > 0);

    return error_set(error, FAILURE_DAMAGED, "%s%s is damaged: %s", unpacker->folder,
                     unpacker->pieces->items[index].name, how);
}

/* Adds the part that has just been read to the piece's digest, and decrypts the part if need be. */
static int unpacker_open_part(Unpacker *unpacker, const char *key, bool ends_piece, Error *error) {
    Buffer *part = &unpacker->part;

    if (unpacker->index == 0 && unpacker->offset == 0)
        unpacker->encrypted = cipher_is_encrypted(part);
    if (!unpacker->encrypted) {
        EVP_DigestUpdate(unpacker->digest, part->data, part->size);
        return 0;
    }

    if (unpacker->offset == 0) {
        cipher_done(&unpacker->cipher);
        EVP_DigestUpdate(unpacker->digest, part->data, MIN(part->size, CIPHER_HEADER_SIZE));
    }
    return cipher_decrypt(&unpacker->cipher, unpacker->store->keyring, key, part, ends_piece, error);
}

static int unpacker_fetch(Unpacker *unpacker, Error *error) {
    const Piece *piece = &unpacker->pieces->items[unpacker->index];
    _cleanup_free_ char *key = xasprintf("%s%s", unpacker->folder, piece->name);
    size_t size = MIN(STORE_PART_SIZE, piece->size - unpacker->offset);
    char sha256[DIGEST_SIZE];

    if (size > 0) {
        int r = store_read(unpacker->store, key, unpacker->offset, size, &unpacker->part, error);
        if (r < 0)
            return r;
    }
    if (size == 0 || unpacker->part.size != size)
        return error_set(error, FAILURE_DAMAGED, "%s is damaged: it is truncated", key);

    int r = unpacker_open_part(unpacker, key, unpacker->offset + size == piece->size, error);
    if (r < 0)
        return r;

    unpacker->input = (ZSTD_inBuffer){unpacker->part.data, unpacker->part.size};
    unpacker->offset += size;
    if (unpacker->offset < piece->size)
        return 0;

    unpacker->index++;
    unpacker->offset = 0;
    digest_end(unpacker->digest, sha256);
    if (!isempty(piece->sha256) && !streq(piece->sha256, sha256))
        return unpacker_fail(unpacker, "its checksum is wrong", error);
    return 0;
}

int unpacker_peek(Unpacker *unpacker, const Buffer **ret, Error *error) {
    *ret = &unpacker->part;
    return unpacker_fetch(unpacker, error);
}

bool unpacker_is_encrypted(const Unpacker *unpacker) {
    return unpacker->encrypted;
}

ssize_t unpacker_read(Unpacker *unpacker, const void **ret, Error *error) {
    ZSTD_outBuffer output = {unpacker->block, BLOCK_SIZE};

    *ret = unpacker->block;
    while (output.pos == 0) {
        bool part_consumed = unpacker->input.pos == unpacker->input.size;
        bool input_ended = part_consumed && unpacker->index >= unpacker->pieces->count;

        if (input_ended && unpacker->at_frame_end)
            return 0;

        if (part_consumed && !input_ended) {
            int r = unpacker_fetch(unpacker, error);
            if (r < 0)
                return r;
        }

        size_t left = ZSTD_decompressStream(unpacker->zstd, &output, &unpacker->input);
        if (ZSTD_isError(left))
            return unpacker_fail(unpacker, ZSTD_getErrorName(left), error);

        unpacker->at_frame_end = left == 0;
        if (input_ended && output.pos == 0 && !unpacker->at_frame_end)
            return unpacker_fail(unpacker, "it is truncated", error);
    }
    return (ssize_t) output.pos;
}

int unpacker_repack(Unpacker *unpacker, Packer *packer, Error *error) {
    ZSTD_freeCCtx(TAKE_PTR(packer->zstd));

    while (unpacker->index < unpacker->pieces->count) {
        int r = unpacker_fetch(unpacker, error);
        if (r < 0)
            return r;

        r = packer_emit(packer, unpacker->part.data, unpacker->part.size, error);
        if (r < 0)
            return r;
    }
    return packer->pending_size > 0 ? 0 : unpacker_fail(unpacker, "it is empty", error);
}
