/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Keeps the uploads of a backup and of the archiver within one cap together. While the backup uploads, a
 * thread asks the archiver every two seconds which rate it can spare, and sets the backup's throttle to that
 * (store/throttle.h). If the archiver does not answer, the backup has the whole cap. */

#include "cmd/mysqlop-backup/config.h"

typedef struct BandwidthShare BandwidthShare;

/* Borrows the config. Sets *ret to NULL if there is nothing to share: no cap, no archiver, or a store on the
 * archiver's own volume. */
int bandwidth_share_new(const Config *config, BandwidthShare **ret, Error *error);
void bandwidth_share_free(BandwidthShare *share);
DEFINE_CLEANUP(BandwidthShare *, bandwidth_share_free)
