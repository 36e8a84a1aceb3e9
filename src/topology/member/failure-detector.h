/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Failure detection: what each agent concludes about the primary, and about its own member.
 *
 * No probe of the daemon or of Kubernetes starts a failover. Each agent judges what it can see for itself,
 * and puts the verdict in its Report. From those reports the daemon declares the primary lost
 * (topology/election/primary-loss.h), on one of these:
 *
 *   silent   A quorum of replicas has heard nothing from the primary for the failover time-out.
 *   failing  The primary's own agent finds its mysqld or its disk unusable.
 *
 * A primary whose mysqld has exited or whose data is gone needs no detection: its agent reports that at once.
 *
 * failure_detect() is a pure function of the Member and of the FailureEvidence, which is mostly the times at
 * which something was last heard. Each of those times has one owner in the agent: the monitor keeps the
 * MysqldHistory, the source check keeps the SourceHistory, and the daemon links keep the DaemonHistory. The
 * simulator keeps them with the same functions, and its mutants of this file show that the rules matter.
 *
 * Most rules measure up to the last answer of the local mysqld, and not up to the present. An agent that was
 * itself held up, or whose mysqld is frozen, has not been listening, and must not blame anybody else.
 *
 * All times are on the monotonic clock, and 0 means never. */

#include "topology/member/member.h"

/* How often a replica checks a source that shows no sign of trouble. */
#define SOURCE_CHECK_PERIOD_USEC USEC_PER_SEC

/* What one poll of the local mysqld has found. */
typedef struct MysqldSample {
    bool progressed;             /* gtid_executed has changed since the poll before */
    bool commits_wait;           /* commits are in the binlog, and wait for acknowledgements */
    bool receiver_heard;         /* the receiver has got an event or a heartbeat since the poll before */
    unsigned semi_sync_replicas; /* connected replicas that acknowledge */

    /* The sessions of the other members, which the poll reads only if failure_needs_sessions(). */
    bool has_sessions;
    unsigned members_heard;         /* agents whose source check has come by within the last seconds */
    unsigned members_with_data;     /* those of them that have said that they need no clone */
    unsigned members_needing_clone; /* those of them that have said that they need one */
    bool donating;                  /* somebody is cloning this server */
} MysqldSample;

/* What the polls of one run of mysqld add up to. It starts zeroed. */
typedef struct MysqldHistory {
    usec_t answered_at;       /* the last poll that mysqld answered */
    usec_t receiver_heard_at; /* the last poll at which the receiver had heard the source */
    usec_t committed_at;      /* the last poll at which no commit was stuck */
    usec_t followed_at;       /* the last poll with enough followers that showed signs of life */
    usec_t members_heard_at;  /* the last poll with no sign that the members are out of reach */
    usec_t deadlocked_since;  /* 0 unless a commit and a clone of this primary wait for each other */
} MysqldHistory;

/* `acks` is member_acks(). */
void mysqld_history_add(MysqldHistory *history, const MysqldSample *sample, unsigned acks, usec_t now);

/* What the checks of one replication source add up to. It starts zeroed but for `began_at`. */
typedef struct SourceHistory {
    usec_t began_at;         /* when the member began to check this source */
    usec_t answered_at;      /* the last check that the source answered */
    usec_t unanswered_since; /* when the first check after that answer began */
    bool failed;             /* the last check that has ended got no answer */
} SourceHistory;

void source_history_note_asked(SourceHistory *history, usec_t now);
void source_history_note_result(SourceHistory *history, bool answered, usec_t now);

/* The member's links to the daemons. */
typedef struct DaemonHistory {
    bool has_leader;     /* the daemon that leads is linked now */
    usec_t leader_at;    /* when that was last so */
    usec_t reconnect_at; /* when a daemon last linked to this member while it had no link at all */
} DaemonHistory;

typedef struct DiskEvidence {
    usec_t busy_for; /* how long a test of the disk, or a write of the persistent state, has been under way */
    bool full;
    bool unwritable;
} DiskEvidence;

typedef struct FailureEvidence {
    usec_t now;
    usec_t failover_timeout;

    MysqldHistory mysqld;
    SourceHistory source;
    DaemonHistory daemon;
    DiskEvidence disk;

    usec_t mysqld_stopped_at;   /* when mysqld last exited, or else when the agent started */
    unsigned confirming_voters; /* voters that have been asked since then, and had no newer record */

    bool volume_unusable;   /* the agent cannot open or lock the volume */
    bool settings_unusable; /* mysqld accepts none of the settings that the member has */
    bool start_failed;      /* mysqld exited during its last start */
    unsigned step_failures; /* how often in a row the step that failed last has failed */
} FailureEvidence;

/* Why a member is failing. Where several apply, the first in this list is given. */
typedef enum MemberFault {
    MEMBER_FAULT_NONE,
    MEMBER_FAULT_VOLUME,
    MEMBER_FAULT_DISK_HUNG,
    MEMBER_FAULT_DISK_FULL,
    MEMBER_FAULT_DISK_UNWRITABLE,
    MEMBER_FAULT_SETTINGS,
    MEMBER_FAULT_START,
    MEMBER_FAULT_UNRESPONSIVE,
    MEMBER_FAULT_STEP,
} MemberFault;

typedef struct FailureVerdict {
    Failures failures; /* for Member.failures */
    MemberFault fault; /* why failures.failing is set */
    bool mysqld_hung;  /* mysqld has not answered for so long that the agent should kill it */
} FailureVerdict;

FailureVerdict failure_detect(const Member *member, const FailureEvidence *evidence);

/* The part of the verdict that is about the disk. */
MemberFault failure_detect_disk(const DiskEvidence *disk, usec_t failover_timeout);

/* When the source was last heard in any way, or was last given a fresh start. */
usec_t failure_source_heard_at(const FailureEvidence *evidence);

/* Whether a replica may check its source. The primary takes a check as a sign that the replica is at work, so
 * a replica whose own mysqld does not answer must keep quiet. */
bool failure_allows_source_check(const Member *member, const FailureEvidence *evidence);

/* Whether the next poll has to read the other members' sessions. That query costs more than the others, and
 * matters only to a primary that has lost the daemon or whose commits are stuck. */
bool failure_needs_sessions(const Member *member, const FailureEvidence *evidence);
