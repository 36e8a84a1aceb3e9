/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Looks for objects in the store that are damaged, locked or missing, without starting a mysqld.
 *
 * Each function records what it finds in the catalog's findings. It adds a message to `news` only for damage
 * that they did not have yet, since damage that is known has already been taken out of the windows. An object
 * that the archiver deletes meanwhile is passed over. */

#include "cmd/mysqlop-backup/format/catalog.h"

/* Takes up the damage that loading the catalog has shown, and reads next to nothing. The news about the
 * archive go into a list of their own. */
int scrub_listing(Store *store, Catalog *catalog, char ***new_losses, char ***news, Error *error);

/* Reads each backup to its end, apart from those that have been tried since the given time. */
int scrub_backups(Store *store, Catalog *catalog, usec_t since, char ***news, Error *error);

/* Reads each segment into the scratch file `fd`. What it finds replaces what it found before. */
int scrub_archive(Store *store, Catalog *catalog, int fd, char ***news, Error *error);

/* Whether the backup's manifest is still in the store. A backup that is being deleted loses that first, so
 * its other objects may be missing without any damage. */
int backup_is_stored(Store *store, const Manifest *backup, Error *error);
