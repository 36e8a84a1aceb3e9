/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Looking at a running mysqld. */

#include "lib/gtid.h"
#include "mysql/client/sql.h"

typedef struct StatusQuery {
    bool waiting;   /* the commits that wait for acknowledgements */
    bool followers; /* and who could give them */
    bool sessions;  /* the other members' connections */
    bool clone;
} StatusQuery;

typedef struct Status {
    GtidSet executed;
    GtidSet received; /* in whole */
    GtidSet waiting;

    bool has_channel;
    bool receiving; /* connected or not */
    bool connected;
    bool applying;
    uint64_t traffic; /* changes whenever the source is heard */
    uint64_t relay_size;
    unsigned receiver_error, applier_error;

    unsigned followers;
    uint64_t newest_follower; /* its connection's ID */
    unsigned members_heard;   /* agents whose probe has come by within the last seconds */
    unsigned members_with_data, members_needing_clone; /* of those, by what they have said */
    bool donating;                                     /* somebody is cloning this server */
    unsigned clone_percent;
} Status;

void status_done(Status *status);

/* The statements are not atomic. Their order makes sure that the GTIDs include all that was received before
 * the receiver was seen stopped, and all that was in the binlog when the call began. */
int status_read(Sql *sql, StatusQuery query, Status *status, Error *error);

/* What another member can see of this one. */
int status_read_gtids(Sql *sql, GtidSet *executed, GtidSet *waiting, GtidSet *purged, Error *error);

/* Says, for as long as this connection to the source lasts, whether the caller needs a clone. */
int status_tell_need_of_clone(Sql *sql, bool needs_clone, Error *error);

/* From the form of @@gtid_owned, in which each number is followed by '#' and its thread. */
int status_parse_owned(const char *text, GtidSet *ret);
