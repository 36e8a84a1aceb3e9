/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/verify/innodb-page.h"

#include <archive.h>
#include <endian.h>
#include <string.h>
#include <zlib.h>

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"

/* More offsets in the header. The checksum is at offset 0. It does not cover the end of the header, from
 * HEADER_FLUSH_LSN up to INNODB_PAGE_BODY. */
#define HEADER_LSN 16
#define HEADER_TYPE 24
#define HEADER_FLUSH_LSN 26

/* The trailer has a second checksum and the LSN's low half. Pages of ROW_FORMAT=COMPRESSED have no
 * trailer. */
#define TRAILER_SIZE 8

/* A table with COMPRESSION has pages of this type, with these fields in place of the flush LSN. */
#define TYPE_COMPRESSED 14
#define COMPRESSED_ALGORITHM 27
#define COMPRESSED_ORIGINAL_TYPE 28
#define COMPRESSED_SIZE 32
#define ALGORITHM_ZLIB 1
#define ALGORITHM_LZ4 2

#define CHECKSUM_NONE 0xdeadbeefU
#define CRC32C_POLYNOMIAL 0x82f63b78U

DEFINE_CLEANUP(struct archive *, archive_free)

static unsigned read_u16(const uint8_t *bytes) {
    return (unsigned) bytes[0] << 8 | bytes[1];
}

uint32_t innodb_read_u32(const uint8_t *bytes) {
    return read_u16(bytes) << 16 | read_u16(bytes + 2);
}

/* Row n has the CRC of each byte that is followed by n zero bytes, so that a step can take eight bytes. */
static uint32_t crc_table[8][256];

static void crc_table_fill(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;

        for (size_t row = 0; row < ELEMENTSOF(crc_table); row++) {
            for (unsigned bit = 0; bit < 8; bit++)
                crc = crc >> 1 ^ (crc & 1 ? CRC32C_POLYNOMIAL : 0);
            crc_table[row][byte] = crc;
        }
    }
}

/* InnoDB's "crc32" is CRC-32C, which neither zlib nor OpenSSL has. */
static uint32_t crc32c(const uint8_t *bytes, const uint8_t *end) {
    uint32_t crc = UINT32_MAX;

    if (crc_table[0][1] == 0)
        crc_table_fill();

    for (uint64_t word; end - bytes >= 8; bytes += 8) {
        memcpy(&word, bytes, sizeof(word));
        word = le64toh(word) ^ crc;
        crc = crc_table[7][word & 0xff] ^ crc_table[6][word >> 8 & 0xff] ^ crc_table[5][word >> 16 & 0xff] ^
              crc_table[4][word >> 24 & 0xff] ^ crc_table[3][word >> 32 & 0xff] ^
              crc_table[2][word >> 40 & 0xff] ^ crc_table[1][word >> 48 & 0xff] ^ crc_table[0][word >> 56];
    }
    for (; bytes < end; bytes++)
        crc = crc >> 8 ^ crc_table[0][(crc ^ *bytes) & 0xff];
    return ~crc;
}

/* The hash of innodb_checksum_algorithm = innodb. */
static uint32_t fold(const uint8_t *bytes, const uint8_t *end) {
    uint32_t hash = 0;

    for (; bytes < end; bytes++)
        hash = ((((hash ^ *bytes ^ 1653893711U) << 8) + hash) ^ 1463735687U) + *bytes;
    return hash;
}

static PageVerdict check_plain(const uint8_t *page, size_t size) {
    const uint8_t *trailer = page + size - TRAILER_SIZE, *header = page + INNODB_PAGE_NUMBER,
                  *flush_lsn = page + HEADER_FLUSH_LSN, *body = page + INNODB_PAGE_BODY;
    uint32_t first = innodb_read_u32(page), second = innodb_read_u32(trailer);

    if (innodb_read_u32(page + HEADER_LSN + 4) != innodb_read_u32(trailer + 4))
        return PAGE_DAMAGED;
    if (first == second && first == (crc32c(header, flush_lsn) ^ crc32c(body, trailer)))
        return PAGE_VALID;
    if (first == second && first == CHECKSUM_NONE)
        return PAGE_UNCHECKED;
    if (second == fold(page, flush_lsn) && first == fold(header, flush_lsn) + fold(body, trailer))
        return PAGE_VALID;
    return PAGE_DAMAGED;
}

static PageVerdict check_row_compressed(const uint8_t *page, size_t size) {
    const size_t covered[][2] = {
        {INNODB_PAGE_NUMBER, HEADER_LSN}, {HEADER_TYPE, HEADER_FLUSH_LSN}, {INNODB_PAGE_SPACE_ID, size}};
    uint32_t stored = innodb_read_u32(page), crc = 0;
    uLong adler = 0;

    for (size_t i = 0; i < ELEMENTSOF(covered); i++)
        crc ^= crc32c(page + covered[i][0], page + covered[i][1]);
    if (stored == crc)
        return PAGE_VALID;
    if (stored == CHECKSUM_NONE)
        return PAGE_UNCHECKED;

    for (size_t i = 0; i < ELEMENTSOF(covered); i++)
        adler = adler32_z(adler, page + covered[i][0], covered[i][1] - covered[i][0]);
    return stored == adler ? PAGE_VALID : PAGE_DAMAGED;
}

static bool decompress_zlib(const uint8_t *compressed, size_t compressed_size, uint8_t *body, size_t size) {
    uLongf decompressed = size;

    return uncompress(body, &decompressed, compressed, compressed_size) == Z_OK && decompressed == size;
}

/* InnoDB stores a bare LZ4 block, and libarchive reads one only inside a frame. */
static bool decompress_lz4(const uint8_t *compressed, size_t compressed_size, uint8_t *body, size_t size) {
    static const uint8_t frame_start[] = {0x04, 0x22, 0x4d, 0x18, 0x60, 0x40, 0x82}; /* blocks up to 64 KiB */
    const uint32_t block_size = htole32((uint32_t) compressed_size), frame_end = 0;
    _cleanup_buffer_ Buffer frame = {};
    _cleanup_(archive_freep) struct archive *reader = alloc_check(archive_read_new());
    struct archive_entry *entry;

    buffer_append(&frame, frame_start, sizeof(frame_start));
    buffer_append(&frame, &block_size, sizeof(block_size));
    buffer_append(&frame, compressed, compressed_size);
    buffer_append(&frame, &frame_end, sizeof(frame_end));

    archive_read_support_filter_lz4(reader);
    archive_read_support_format_raw(reader);
    return archive_read_open_memory(reader, frame.data, frame.size) == ARCHIVE_OK &&
           archive_read_next_header(reader, &entry) == ARCHIVE_OK &&
           archive_read_data(reader, body, size) == (la_ssize_t) size;
}

/* The checksum covers the page as it was before compression, so this rebuilds that page. */
static bool decompress(uint8_t *page, size_t size) {
    size_t compressed_size = read_u16(page + COMPRESSED_SIZE), body_size = size - INNODB_PAGE_BODY;
    uint8_t *body = page + INNODB_PAGE_BODY;

    if (compressed_size > body_size)
        return false;

    _cleanup_free_ uint8_t *compressed = new0(uint8_t, body_size);
    memcpy(compressed, body, compressed_size);
    memcpy(page + HEADER_TYPE, page + COMPRESSED_ORIGINAL_TYPE, 2);

    switch (page[COMPRESSED_ALGORITHM]) {
    case ALGORITHM_ZLIB:
        return decompress_zlib(compressed, compressed_size, body, body_size);
    case ALGORITHM_LZ4:
        return decompress_lz4(compressed, compressed_size, body, body_size);
    default:
        return false;
    }
}

static bool is_zero(const uint8_t *bytes, size_t size) {
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

PageVerdict innodb_page_check(uint8_t *page, size_t size, bool row_compressed) {
    /* mysqld takes a page for blank even if its flush LSN and its space ID are set. */
    if (is_zero(page, HEADER_FLUSH_LSN) && is_zero(page + INNODB_PAGE_BODY, size - INNODB_PAGE_BODY))
        return PAGE_BLANK;
    if (row_compressed)
        return check_row_compressed(page, size);
    if (read_u16(page + HEADER_TYPE) == TYPE_COMPRESSED && !decompress(page, size))
        return PAGE_DAMAGED;
    return check_plain(page, size);
}
