/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A store in a local directory, in which a key is a relative path.
 *
 * An object is written under its name with a "~" appended, synced, and then renamed. No valid key has a "~",
 * so a listing never shows a partial file. Folders are created and removed as needed. */

#include "cmd/mysqlop-backup/store/store.h"

Store *store_directory_new(const char *path);
