/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The keys under which a store keeps things. docs/backup-format.md is the specification.
 *
 * A "source" is one cluster's folder at the top of the store, named by the cluster's source ID:
 *
 *   SOURCE_ID/source.json                  the cluster's namespace and name
 *   SOURCE_ID/abandoned.json               GTIDs that were lost in a forced promotion
 *   SOURCE_ID/drills.json                  what drills have found: findings.h
 *   SOURCE_ID/backups/NAME/started.json    written first
 *   SOURCE_ID/backups/NAME/data-*          the data directory: tar.h, pack.h
 *   SOURCE_ID/backups/NAME/manifest.json   written last: manifest.h
 *   SOURCE_ID/binlogs/                     the binlog archive: segment.h, archive.h
 *
 * An encrypted store has the same keys. cipher.h describes its objects. */

#include "lib/base/macro.h"

#define LAYOUT_VERSION 1

#define LAYOUT_SOURCE "source.json"
#define LAYOUT_ABANDONED "abandoned.json"
#define LAYOUT_DRILLS "drills.json"
#define LAYOUT_BACKUPS "backups/"
#define LAYOUT_STARTED "started.json"
#define LAYOUT_MANIFEST "manifest.json"
#define LAYOUT_BINLOGS "binlogs/"

bool source_id_is_valid(const char *s);

/* Both return a folder with its final slash, which the caller frees. */
char *backup_folder(const char *source_id, const char *name);
char *binlogs_folder(const char *source_id);

/* The key of the source.json of the source that has this key or folder. The caller frees it. */
char *source_document_of(const char *key);

/* For the part of a key below its source's folder: the name of the backup that the object belongs to, which
 * the caller frees, or NULL. */
char *backup_name_of(const char *path);
