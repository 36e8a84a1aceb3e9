/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* UUIDs in the text form of MySQL's server_uuid. UUID_SIZE and uuid_is_valid() are in gtid.h. */

#include "lib/gtid.h"

void uuid_format(const uint8_t bytes[static 16], char ret[static UUID_SIZE]);

/* Makes a random (version 4) UUID. */
void uuid_random(char ret[static UUID_SIZE]);
