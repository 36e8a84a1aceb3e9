/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* How the verbs restore, list and transactions learn from a running archiver how far the archive reaches.
 * This module runs in their processes, and not in the archiver's.
 *
 * The store shows only when the last segment was written, and an idle primary causes no segments. The
 * archiver also knows that nothing has been committed since, so with its help any time up to the present can
 * be restored. Without an archiver, the catalog is what the store alone shows. */

#include "cmd/mysqlop-backup/config.h"
#include "cmd/mysqlop-backup/format/catalog.h"

/* Loads the catalog, and extends its last run by the progress that the archiver reports. Before that, waits
 * up to 15 s for the archiver to store everything that was committed up to `time`. With 0 it does not
 * wait. */
int catalog_load_current(const Config *config, Store *store, const char *source_id, usec_t time, Catalog *ret,
                         Error *error);
