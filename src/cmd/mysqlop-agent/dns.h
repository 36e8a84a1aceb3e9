/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "topology/record.h"

/* The first address of the name, as text. Blocks. */
int address_resolve(const char *name, char ret[static ADDRESS_SIZE], Error *error);
