/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Copies the data of a member, the "donor", to the scratch volume with MySQL's CLONE statement.
 *
 * CLONE has to be run by a server, the "recipient". That is a temporary mysqld on an empty data directory,
 * which is told to put the clone into another directory.
 *
 * Donors is the list of members to try: first the ready replicas, to spare the primary, then the primary, and
 * then the replicas that are not ready. A replica counts only if the record has it as a full member. */

#include "cmd/mysqlop-backup/discovery.h"
#include "cmd/mysqlop-backup/format/manifest.h"

typedef struct Donors Donors;

/* Borrows all its arguments. `target` is the directory for the
 * clone. */
Donors *donors_new(const Config *config, const Discovery *discovery, const char *recipient_data,
                   const char *target);
void donors_free(Donors *donors);

/* Makes the member with this pod name the last choice. */
void donors_postpone(Donors *donors, const char *name);

/* Replaces the target directory with a clone of the next donor that can be cloned, and returns that donor.
 * Returns NULL if none is left. Fills in the manifest's donor, settings and time. For each donor that fails,
 * logs a message and appends it to *failures. */
const Instance *donors_clone_next(Donors *donors, Manifest *manifest, char ***failures);

/* Whether the record's primary answers, and lacks any of the GTIDs. On a standby this takes the place of
 * record_in_lineage(), since the record does not list the upstream's GTIDs. */
bool standby_primary_lacks(const Config *config, const Discovery *discovery, const GtidSet *gtids);
