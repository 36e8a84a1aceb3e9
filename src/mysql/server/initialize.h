/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "lib/base/json.h"

/* Replaces the data directory with a new one that has root, the time zone tables and no GTIDs. Blocks. The
 * result counts only once the caller has recorded that it is complete. */
int initialize_data(Json *settings, Error *error);
