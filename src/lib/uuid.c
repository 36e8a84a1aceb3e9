/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/uuid.h"

#include <stdio.h>

#include "lib/base/random.h"
#include "lib/base/text.h"

void uuid_format(const uint8_t bytes[static 16], char ret[static UUID_SIZE]) {
    _cleanup_free_ char *hex = text_hex(bytes, 16);

    snprintf(ret, UUID_SIZE, "%.8s-%.4s-%.4s-%.4s-%.12s", hex, hex + 8, hex + 12, hex + 16, hex + 20);
}

void uuid_random(char ret[static UUID_SIZE]) {
    uint8_t bytes[16];

    random_bytes(bytes, sizeof(bytes));
    bytes[6] = (bytes[6] & 0x0f) | 0x40; /* version 4 */
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    uuid_format(bytes, ret);
}
