/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "lib/gtid.h"

void uuid_format(const uint8_t bytes[static 16], char ret[static UUID_SIZE]);
void uuid_random(char ret[static UUID_SIZE]);
