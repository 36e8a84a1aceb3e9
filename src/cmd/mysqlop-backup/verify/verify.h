/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Proves that a clone is fit to be a backup: mysqld recovers it, opens each table and shuts down cleanly, and
 * then every page is checked as it is going to be stored. */

#include "cmd/mysqlop-backup/format/manifest.h"

/* Takes the manifest's settings, and fills in what the copy holds. FAILURE_DAMAGED is only for a fault that
 * has been found in the data, and never for a mysqld that fails for a cause that may lie in this pod. */
int backup_verify(const char *data, Manifest *manifest, Error *error);
