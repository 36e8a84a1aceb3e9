/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Chooses whom to clone. A replica spares the primary the work, and in an upgrade may be the only member of
 * the right version. The daemon only suggests replicas: that one has all that the source had is checked
 * here. */

#include "mysql/accounts/system.h"
#include "topology/record.h"

typedef struct Donor {
    int member;
    char address[ADDRESS_SIZE];
    char password[PASSWORD_SIZE];
} Donor;

typedef struct DonorChoice {
    Record record;
    char *version; /* of the recipient */
    Donor source;
    Donor replicas[MEMBERS_MAX];
    size_t n_replicas;
} DonorChoice;

/* Blocks, and is for after the receiver has stopped. The first replica that will do, else the source. */
int donor_choose(const DonorChoice *choice, const Donor **ret, Error *error);
