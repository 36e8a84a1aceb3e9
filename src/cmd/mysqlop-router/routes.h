/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Decides where connections go, from what the members have announced. There is no I/O here.
 *
 * The router obeys one record: the one with the highest epoch that it has ever heard of in its cluster. The
 * record says who may be the primary, and each member says for itself whether it takes clients just now. So a
 * record that is newer than a member's own copy changes nothing, unless it is about another primary.
 *
 * A wrong route cannot lose a write, since the members fence themselves. It costs only a failed or hanging
 * connection, or a stale read. */

#include "protocol/announcement.h"

typedef enum Port {
    PORT_WRITE,
    PORT_READ,
    PORT_COUNT,
} Port;

typedef enum Contact {
    CONTACT_PENDING, /* the first attempt to hear the member is under way */
    CONTACT_LIVE,
    CONTACT_LOST, /* the last announcement still counts for its record, but not for the member's own role */
} Contact;

/* What is known about one address. */
typedef struct MemberObservation {
    char address[ADDRESS_SIZE];
    Contact contact;
    Announcement announcement; /* the last one; zeroed if there has been none */
} MemberObservation;

/* The part of the topology record that is announced. */
typedef struct KnownRecord {
    uint64_t epoch; /* 0: none is known */
    char cluster[VOLUME_ID_SIZE];
    RecordState state;
    Election election;
    Instance primary;
} KnownRecord;

typedef struct Routes {
    KnownRecord record;
    MemberSet heard; /* the members that are live, and do not belong to another cluster */

    MemberSet writer;              /* the primary, while it takes writers */
    MemberSet readers;             /* the current replicas */
    Instance targets[MEMBERS_MAX]; /* for each member of those two sets */
} Routes;

/* `obeyed` is the record of the previous decision. One member may be observed at several addresses. */
Routes routes_decide(const KnownRecord *obeyed, const MemberObservation *const *members, size_t count);

/* Whether the member has no record yet, or one of this cluster. */
bool routes_cluster_admits(const KnownRecord *record, const Announcement *announcement);

/* Whether a new connection on this port may still be made to the target. */
bool routes_lead_to(const Routes *routes, Port port, const Instance *target);

typedef enum Tenure {
    TENURE_HOLDS,       /* it is the primary, or its own agent is closing its connections in a switchover */
    TENURE_HANDED_OVER, /* a switchover has replaced it */
    TENURE_DEPOSED,     /* an unplanned election has begun, or has replaced it */
} Tenure;

/* What has become of an instance that was the primary when a connection was made to it. */
Tenure routes_tenure(const Routes *routes, const Instance *primary);
