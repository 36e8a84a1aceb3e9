/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Verifies the checksum of one InnoDB page, as it is stored in a file. Numbers in a page are big-endian. */

#include "lib/base/macro.h"

#define INNODB_PAGE_SIZE_MIN ((size_t) 1024)
#define INNODB_PAGE_SIZE_MAX ((size_t) 65536)

/* Offsets in the header that every page has. */
#define INNODB_PAGE_NUMBER 4
#define INNODB_PAGE_SPACE_ID 34
#define INNODB_PAGE_BODY 38

typedef enum PageVerdict {
    PAGE_VALID,
    PAGE_BLANK,     /* all zeros, like a page that has never been written */
    PAGE_UNCHECKED, /* written with innodb_checksum_algorithm = none */
    PAGE_DAMAGED,
} PageVerdict;

uint32_t innodb_read_u32(const uint8_t *bytes);

/* Accepts the checksum of any innodb_checksum_algorithm, as mysqld does. The size is that of a page in the
 * file, and row_compressed means ROW_FORMAT=COMPRESSED. A page of a table with the COMPRESSION option is
 * decompressed in place. */
PageVerdict innodb_page_check(uint8_t *page, size_t size, bool row_compressed);
