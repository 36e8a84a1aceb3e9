/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The connection to a cluster's archiver, which streams its status. It keeps trying for as long as it has an
 * address. */

#include "controllers/mysql/backup/state.h"
#include "lib/net/http-client.h"
#include "lib/runtime/runtime.h"

typedef struct ArchiverLink ArchiverLink;

/* All that this points to must outlive the link. */
typedef struct ArchiverLinkOptions {
    sd_event *event;
    HttpClient *const *client;    /* read for each request, since it may be replaced */
    const ResourceHandle *handle; /* for the log */
    Archive *archive;

    /* Neither may free the link. The first is for more than the figures that every write moves. */
    void (*on_change)(void *userdata);
    void (*on_archived)(const char *gtids, void *userdata);
    void *userdata;
} ArchiverLinkOptions;

ArchiverLink *archiver_link_new(const ArchiverLinkOptions *options);
void archiver_link_free(ArchiverLink *link);

/* The address of the archiver's pod, or NULL while there is none. */
void archiver_link_set_address(ArchiverLink *link, const char *address);

/* Asks for a backup to be deleted, unless such a request is under way. The catalog shows when it has been. */
void archiver_link_delete_backup(ArchiverLink *link, const char *name);
