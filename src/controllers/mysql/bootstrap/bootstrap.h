/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What must come before a new cluster is founded: the restore that it asks for, or else a look at its store
 * for the backups of a predecessor. Status remembers how far that has come, and the topology path founds no
 * cluster until the stored status allows it. Volumes that hold a cluster need no founding, so none of this
 * keeps them closed. */

#include "controllers/mysql/backup/children.h"
#include "topology/election/decide.h"

#define RESTORE_RUNNING "Running"
#define RESTORE_SUCCEEDED "Succeeded"
#define RESTORE_FAILED "Failed"
#define RESTORE_IGNORED "Ignored"

/* It owns all that is in it. */
typedef struct Bootstrap {
    bool holds_members; /* there is to be no StatefulSet yet */
    Json *restore;      /* status.restore */
    Json *surveyed;     /* status.backup.surveyed */
    char *source_id;    /* status.backup.sourceID, where this decision has chosen it */
} Bootstrap;

void bootstrap_done(Bootstrap *bootstrap);
#define _cleanup_bootstrap_ _cleanup_(bootstrap_done)

/* Why a cluster without a record may not be founded yet, or CAUSE_NONE. The claim and the report are the
 * first member's, and may be NULL. */
Cause bootstrap_blocker(Json *object, Json *claim, const Report *report);

/* For a cluster without a record, whose Secrets exist. */
void bootstrap_plan(const Observation *seen, const BackupContext *context, Plan *plan, Trouble *trouble,
                    Bootstrap *bootstrap);

/* For founding.c and restore.c. */

typedef enum Volumes {
    VOLUMES_NONE,
    VOLUMES_UNKNOWN, /* only the members can tell what is on them */
    VOLUMES_BLANK,   /* each has said that it has never been part of a cluster */
} Volumes;

/* Of the members from this one on. */
Volumes bootstrap_volumes(const Observation *seen, int first);

/* Looks into the cluster's own store, by a Job. Returns whether that has answered. *ret is then a new
 * reference to the survey's entry for the source of this cluster's name that has the latest backup, or NULL
 * for none. */
bool bootstrap_find_predecessor(const Observation *seen, const BackupContext *context, Plan *plan,
                                Trouble *failure, Json **ret);

/* Whether the first member holds what this spec asks to restore, going by the stored status. */
bool restore_is_done(Json *object, Json *claim);
bool restore_is_intact(Json *object, const Report *report);

void restore_plan(const Observation *seen, const BackupContext *context, Plan *plan, Trouble *trouble,
                  Bootstrap *bootstrap);
