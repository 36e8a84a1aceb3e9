/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What drills (drill/drill.h) have found out about one source, as its drills.json keeps it. A listing cannot
 * show any of this. Only a drill writes the document, and a cluster runs one drill at a time.
 *
 * Findings narrow the windows that are shown, and steer a restore to a better backup if there is one. They
 * never refuse a restore: an object may have been repaired, and doubtful data may be all that is left. */

#include "cmd/mysqlop-backup/format/document.h"

typedef enum Verdict {
    VERDICT_RESTORED,
    VERDICT_DAMAGED,  /* its objects do not give the data that its manifest describes */
    VERDICT_DISPUTED, /* it restores, but an earlier backup and the archive give other tables */
    VERDICT_LOCKED,   /* its manifest opens, but a piece has a key that is missing */
} Verdict;

typedef struct BackupFinding {
    char *name;
    usec_t time; /* the manifest's, since a name can be used again. 0 for a backup with no valid manifest */
    Verdict verdict;
    usec_t checked;
    char *message; /* NULL for VERDICT_RESTORED */
    char *base;    /* for VERDICT_DISPUTED: the earlier backup */
} BackupFinding;

typedef enum BarrierCause {
    BARRIER_REPLAY,  /* a replay fails there, although the objects are whole */
    BARRIER_DISPUTE, /* a replay across it disagrees with the backup that follows */
    BARRIER_DAMAGE,  /* segments are damaged or locked. There is at most one of these, and of the next */
    BARRIER_END,     /* the archive's newest segments are damaged or missing */
} BarrierCause;

/* A stretch of the archive that a replay does not get across with the right data. It stops each backup that
 * was begun by `until`, and only the times up to `from` can be restored from those. */
typedef struct Barrier {
    usec_t from, until;
    char *message;
    BarrierCause cause;
} Barrier;

typedef struct DrillReport {
    char *backup;
    usec_t time;     /* when the drill ended; 0 if there has been no such drill */
    usec_t duration; /* of its longest restore */
    char *message;
    char *diverged; /* a member whose data the drill has shown to be wrong, or NULL */
} DrillReport;

typedef struct Findings {
    DrillReport success; /* the latest drill that passed */
    DrillReport failure; /* the latest that failed, until the newest backup passes one */
    uint64_t failures;   /* how many have failed since then */
    BackupFinding *backups;
    size_t backup_count;
    Barrier *barriers;
    size_t barrier_count;
    char *
        *losses; /* what the listing has shown to be lost from the archive, so that it fails only one drill */
} Findings;

void drill_report_done(DrillReport *report);
void findings_done(Findings *findings);

/* The stored form. Reading fails with FAILURE_DAMAGED. */
int findings_from_json(Json *json, Findings *ret, Error *error);
Json *findings_to_json(const Findings *findings);

/* A document that is missing or damaged gives no findings, and the next drill replaces it. */
int findings_read(Store *store, const char *source_id, Findings *ret, Error *error);
int findings_write(Store *store, const char *source_id, const Findings *findings, Error *error);

/* As "drills" in protocol/backup.h. NULL if there has been no drill. */
Json *findings_describe(const Findings *findings);

/* NULL if no drill has tried this backup. */
const BackupFinding *findings_of_backup(const Findings *findings, const char *name, usec_t time);

/* The first barrier with this cause, or NULL. */
const Barrier *findings_barrier(const Findings *findings, BarrierCause cause);

/* Both copy their argument. It replaces an earlier finding about the same backup, or an earlier barrier with
 * the same cause and the same end. */
void findings_set_backup(Findings *findings, const BackupFinding *finding);
void findings_set_barrier(Findings *findings, const Barrier *barrier);

void findings_drop_backup(Findings *findings, size_t index);
void findings_drop_barrier(Findings *findings, size_t index);
void findings_drop_barriers(Findings *findings, BarrierCause cause);
