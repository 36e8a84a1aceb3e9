/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Chooses the implementation of store.h that BACKUP_ENV_STORE names, and gives it the keys of
 * BACKUP_ENV_KEY_SECRET. */

#include "cmd/mysqlop-backup/config.h"
#include "cmd/mysqlop-backup/store/store.h"

/* Does no I/O, so it fails only with FAILURE_INVALID. The config must outlive the store. */
int store_open(const Config *config, Store **ret, Error *error);
