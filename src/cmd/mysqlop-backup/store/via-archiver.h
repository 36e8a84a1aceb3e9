/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A store on a volume that the archiver has mounted, as another pod reaches it.
 *
 * The volume may be ReadWriteOnce, so the Jobs that take and restore backups do not mount it. Each store
 * operation becomes one HTTPS request to the archiver, and archiver/store-server.h is the other end. Keys go
 * into the URLs as they are, since a valid key needs no escaping. */

#include "cmd/mysqlop-backup/config.h"
#include "cmd/mysqlop-backup/store/store.h"

/* Borrows the config, which must name an archiver. */
Store *store_archiver_new(const Config *config);
