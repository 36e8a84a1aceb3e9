/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The archiver's HTTP endpoints, which protocol/backup.h and store/archiver-client.h describe: the status
 * stream and the catalog, requests to delete a backup, a backup's share of the bandwidth, the kubelet's
 * probe, and, if the store is a volume, access to that volume for other pods. It also picks up a renewed TLS
 * certificate.
 *
 * The server belongs to the main thread, and runs on that thread's event loop. */

#include <systemd/sd-event.h>

#include "cmd/mysqlop-backup/archiver/state.h"
#include "cmd/mysqlop-backup/config.h"

typedef struct ArchiverServer ArchiverServer;

/* Borrows the loop, the config, the state and the volume. The volume is NULL unless the store is a directory,
 * and no other thread may use that Store. */
int archiver_server_new(sd_event *event, const Config *config, ArchiverState *state, Store *volume,
                        ArchiverServer **ret, Error *error);
void archiver_server_free(ArchiverServer *server);
DEFINE_CLEANUP(ArchiverServer *, archiver_server_free)
