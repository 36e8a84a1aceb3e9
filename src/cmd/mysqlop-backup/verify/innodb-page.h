/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* One page of an InnoDB tablespace, as it lies in a file. Numbers in it are big-endian. */

#include "lib/base/macro.h"

#define INNODB_PAGE_SIZE_MIN ((size_t) 1024)
#define INNODB_PAGE_SIZE_MAX ((size_t) 65536)

/* Offsets in the header that every page has. */
#define INNODB_PAGE_NUMBER 4
#define INNODB_PAGE_SPACE_ID 34
#define INNODB_PAGE_BODY 38

typedef enum PageVerdict {
    PAGE_VALID,
    PAGE_BLANK,     /* all zeros, as before it is first written */
    PAGE_UNCHECKED, /* written with innodb_checksum_algorithm = none */
    PAGE_DAMAGED,
} PageVerdict;

uint32_t innodb_read_u32(const uint8_t *bytes);

/* Accepts the checksum of any innodb_checksum_algorithm, as mysqld does. The size is that in the file, and
 * row_compressed is for ROW_FORMAT=COMPRESSED. A page of a table with COMPRESSION is unpacked in place. */
PageVerdict innodb_page_check(uint8_t *page, size_t size, bool row_compressed);
