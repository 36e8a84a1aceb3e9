/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A store below a prefix of an S3 bucket. This module maps the operations of store.h to S3's calls, and
 * s3-bucket.h signs and sends them. */

#include "cmd/mysqlop-backup/config.h"
#include "cmd/mysqlop-backup/store/store.h"

/* The settings are the "s3" object of BACKUP_ENV_STORE. Borrows the config's throttle. */
int store_s3_new(Json *settings, const Config *config, Store **ret, Error *error);
