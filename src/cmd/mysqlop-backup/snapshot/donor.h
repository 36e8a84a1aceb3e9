/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Copies the data directories of members to scratch space, one after another. */

#include "cmd/mysqlop-backup/discovery.h"
#include "cmd/mysqlop-backup/format/manifest.h"

/* The ready replicas, the primary, and then any other voter. */
typedef struct Donors {
    Instance instances[DISCOVERY_MEMBERS_MAX + 1];
    size_t count, next;
    char **causes; /* why each that was tried is of no use */
} Donors;

Donors donors_rank(const Discovery *discovery);
void donors_done(Donors *donors);
#define _cleanup_donors_ _cleanup_(donors_done)

/* Clones the next donor that can be cloned, and returns it, or NULL once none is left. The recipient_data
 * directory is for the server that receives the clone. Fills in the manifest's donor, settings and time. */
const Instance *donors_clone_next(Donors *donors, const Config *config, const Discovery *discovery,
                                  const char *recipient_data, const char *target, Manifest *manifest);

/* The settings for a mysqld that has little to do, on data made with these. */
Json *donor_modest_settings(Json *settings);
