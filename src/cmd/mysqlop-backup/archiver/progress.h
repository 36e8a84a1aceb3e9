/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What a reader of the store can learn from the source's archiver, if one runs. */

#include "cmd/mysqlop-backup/config.h"
#include "cmd/mysqlop-backup/format/catalog.h"

/* Loads the catalog, with its window as far as the archiver vouches. First gives that a few seconds to store
 * all that was committed up to the time, unless that is 0. */
int catalog_load_current(const Config *config, Store *store, const char *source_id, usec_t time, Catalog *ret,
                         Error *error);
