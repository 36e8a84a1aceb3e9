/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The archiver's upkeep of an encrypted source.
 *
 * Backups and segments expire, and with them the need for an old key. The documents at the top of a source's
 * folder never expire, so the archiver writes them again whenever the key has changed.
 *
 * It also keeps the field "plain" of source.json, which lists the backups and segments from before encryption
 * was switched on. Readers take any other plain object for damage; see document_check_plain(). The list is
 * made once, before this archiver's first segment, and afterwards only shrinks. It is the archiver that makes
 * it, since no earlier archiver can be writing plain segments by then. */

#include "cmd/mysqlop-backup/config.h"
#include "cmd/mysqlop-backup/store/store.h"

/* Does nothing unless the store has a keyring. Any thread may call it. */
int source_rekey(const Config *config, Store *store, Error *error);
