/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The connection to a cluster's archiver, which streams its status over the same mutual TLS as an agent. The
 * link reconnects for as long as it has an address. */

#include "controllers/mysql/backup/state.h"
#include "lib/net/http-client.h"
#include "lib/runtime/runtime.h"

typedef struct ArchiverLink ArchiverLink;

typedef struct ArchiverLinkOptions {
    sd_event *event;
    HttpClient *client;           /* may be NULL; must last until the link is freed or given another */
    const ResourceHandle *handle; /* of the cluster, for the log; outlives the link */
    Archive *archive;             /* the link fills it in, and empties it when it is freed */

    /* Neither may free the link. The first tells that the Archive has changed, and the second comes with each
     * line. */
    void (*on_change)(void *userdata);
    void (*on_archived)(const char *gtids, void *userdata);
    void *userdata;
} ArchiverLinkOptions;

ArchiverLink *archiver_link_new(const ArchiverLinkOptions *options);
void archiver_link_free(ArchiverLink *link);

/* For the requests that the link makes from now on. */
void archiver_link_set_client(ArchiverLink *link, HttpClient *client);

/* The address of the archiver's pod, or NULL while there is none. */
void archiver_link_set_address(ArchiverLink *link, const char *address);

/* Asks for a backup to be deleted, unless such a request is under way. Archive.backups shows when it has
 * been. */
void archiver_link_delete_backup(ArchiverLink *link, const char *name);
