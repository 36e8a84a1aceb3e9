/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The connection to a cluster's archiver, which streams its status. It keeps trying for as long as it has an
 * address. */

#include "controllers/mysql/backup/state.h"
#include "lib/net/http-client.h"
#include "lib/runtime/runtime.h"

typedef struct ArchiveLink ArchiveLink;

/* All that this points to must outlive the link. */
typedef struct ArchiveLinkOptions {
    sd_event *event;
    HttpClient *const *client;    /* read for each request, since it may be replaced */
    const ResourceHandle *handle; /* for the log */
    Archive *archive;

    /* Neither may free the link. The first is for more than the figures that every write moves. */
    void (*on_change)(void *userdata);
    void (*on_archived)(const char *gtids, void *userdata);
    void *userdata;
} ArchiveLinkOptions;

ArchiveLink *archive_link_new(const ArchiveLinkOptions *options);
void archive_link_free(ArchiveLink *link);

/* The address of the archiver's pod, or NULL while there is none. */
void archive_link_point(ArchiveLink *link, const char *address);

/* Asks for a backup to be deleted, unless such a request is under way. The catalog shows when it has been. */
void archive_link_delete(ArchiveLink *link, const char *name);
