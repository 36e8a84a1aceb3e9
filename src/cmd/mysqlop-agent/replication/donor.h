/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Chooses which member to clone. Cloning a replica spares the primary the work, and during an upgrade a
 * replica may be the only member with the right version of MySQL.
 *
 * The clone erases this member's data, so the donor must have every write that this member has acknowledged.
 * The daemon only suggests replicas. It is checked here that the replica has caught up with the source. */

#include "mysql/accounts/system.h"
#include "topology/record.h"

typedef struct Donor {
    int member;
    char address[ADDRESS_SIZE];
    char password[PASSWORD_SIZE];
} Donor;

typedef struct DonorChoice {
    Record record;
    char *version; /* of the local mysqld */
    Donor source;
    Donor replicas[MEMBERS_MAX];
    size_t n_replicas;
} DonorChoice;

/* Sets *ret to the first replica that will do, or else to the source. Blocks. The local receiver must have
 * stopped, so that this member acknowledges nothing more. */
int donor_choose(const DonorChoice *choice, const Donor **ret, Error *error);
