/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Reads from the upstream what a standby has to know of it: which server it is, which transactions it has,
 * and whether more can come. That takes no privilege but REPLICATION CLIENT. It blocks. */

#include "lib/gtid.h"
#include "mysql/client/sql.h"

typedef struct UpstreamPosition {
    char uuid[UUID_SIZE];
    bool read_only;
    usec_t time; /* by its own clock, before the GTIDs were read */
    GtidSet executed;
    GtidSet purged;

    /* Only for one that is read-only, which it may be as a replica. */
    GtidSet received; /* by its own receivers */
    char *source; /* the host or group from which it receives, unless that is the asking server; or NULL */
} UpstreamPosition;

void upstream_position_done(UpstreamPosition *position);

/* Replaces the contents of `position`, which may be left half filled on failure. `own_uuid` is that of the
 * asking server. If the upstream is read-only and has no source, `executed` and `received` are final, but for
 * XA COMMIT and, without super_read_only, the writes of accounts with SUPER. */
int upstream_position_read(Sql *sql, const char *own_uuid, UpstreamPosition *position, Error *error);
