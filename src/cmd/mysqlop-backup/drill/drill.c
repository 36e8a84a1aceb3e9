/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/drill/drill.h"

#include <fcntl.h>
#include <inttypes.h>

#include "api/mysql/version.h"
#include "cmd/mysqlop-backup/archiver/progress.h"
#include "cmd/mysqlop-backup/drill/checksums.h"
#include "cmd/mysqlop-backup/drill/scrub.h"
#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/restore/recovery.h"
#include "cmd/mysqlop-backup/store/archiver-client.h"
#include "cmd/mysqlop-backup/verify/tablespace.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

/* How often a drill begins, if the archiver deletes a backup that it is reading. */
#define ATTEMPTS 3
#define FAILURE_OVERTAKEN (-ESTALE)

#define FAULTS_NAMED 3
#define RESTORED_KEPT 1000

typedef struct Drill {
    const Config *config;
    Store *store;
    bool scrub; /* step 4 is due */
    char *work;
    usec_t started;

    Catalog catalog; /* its findings grow as the drill goes on */
    const Manifest *backup;
    char *server_version; /* of this pod's mysqld */
    Checksums checksums;  /* of the backup */
    usec_t duration;      /* of the longest restore so far */

    char **proofs;        /* sentences about what has been shown to work */
    const char *diverged; /* a member that has been shown to have the wrong data, or NULL */
    char **faults;        /* messages that fail the drill */
    Barrier stop;         /* where a replay has met damage, if it has; see settle_stop() */
} Drill;

static void drill_done(Drill *drill) {
    (void) tree_remove(drill->work);
    free(drill->work);
    catalog_done(&drill->catalog);
    free(drill->server_version);
    checksums_done(&drill->checksums);
    strv_free(drill->proofs);
    strv_free(drill->faults);
    free(drill->stop.message);
}

static bool verdict_is(const Drill *drill, const Manifest *backup, Verdict verdict) {
    const BackupFinding *finding = backup_finding(&drill->catalog, backup);

    return finding && finding->verdict == verdict;
}

static void set_verdict(Drill *drill, const Manifest *backup, Verdict verdict, char *message, char *base) {
    findings_set_backup(&drill->catalog.findings, &(BackupFinding){backup->name, backup->time, verdict,
                                                                   clock_realtime(), message, base});
}

/* The archiver deletes a backup before the segments that it needs. So what is missing counts as a fault only
 * if the backup is still there. */
static int check_not_overtaken(const Drill *drill, const Manifest *backup, Error *error) {
    int r = backup_is_stored(drill->store, backup, error);

    return r == 0
               ? error_set(error, FAILURE_OVERTAKEN, "backup %s was deleted during the drill", backup->name)
               : r;
}

/* This and the next function return false if they have found and noted a fault. */
static int open_backup(Drill *drill, const Manifest *backup, Recovery *recovery, Error *error) {
    *recovery = (Recovery){drill->config, drill->store, drill->work, .on_scratch = true};

    int r = tree_remove(drill->work);
    if (r < 0)
        return error_wrap(error, r, "cannot remove %s", drill->work);

    r = recovery_open(recovery, backup, error);
    if (r != FAILURE_DAMAGED && r != FAILURE_KEY)
        return r < 0 ? r : true;

    Verdict verdict = r == FAILURE_KEY ? VERDICT_LOCKED : VERDICT_DAMAGED;
    _cleanup_free_ char *message = xasprintf("backup %s: %s", backup->name, error_message(error, r));
    r = check_not_overtaken(drill, backup, error);
    if (r < 0)
        return r;

    set_verdict(drill, backup, verdict, message, NULL);
    strv_append(&drill->faults, message);
    drill->scrub = true;
    return false;
}

static bool is_of_earlier_series(const Drill *drill, const Manifest *backup) {
    Version made, ours;

    return version_of_server(backup->server_version, &made) >= 0 &&
           version_of_server(drill->server_version, &ours) >= 0 && !version_same_series(made, ours);
}

/* After a fault, no backup that was begun by the time `until` is trusted to get past it. */
static int replay(Drill *drill, const Manifest *backup, Recovery *recovery, const RecoveryTarget *target,
                  usec_t until, Error *error) {
    int r = recovery_replay(recovery, &drill->catalog, backup_run(&drill->catalog, backup), target, error);

    /* No list has all the errors with which a later series refuses what an earlier one has logged. */
    if (r == -EIO && is_of_earlier_series(drill, backup))
        r = FAILURE_REPLAY;
    if (r != FAILURE_DAMAGED && r != FAILURE_KEY && r != FAILURE_GAP && r != FAILURE_REPLAY)
        return r < 0 ? r : true;

    _cleanup_free_ char *message =
        xasprintf("the archive does not replay on backup %s: %s", backup->name, error_message(error, r));
    const Barrier barrier = {backup->time, MAX(until, backup->started), message};
    bool damage = r != FAILURE_REPLAY;

    r = check_not_overtaken(drill, backup, error);
    if (r < 0)
        return r;

    strv_append(&drill->faults, message);
    drill->scrub = drill->scrub || damage;
    if (damage && !drill->stop.message) {
        drill->stop = barrier;
        TAKE_PTR(message);
    } else if (!damage)
        findings_set_barrier(&drill->catalog.findings, &barrier);
    return false;
}

/* The archive may be whole as far as it goes, and yet not reach the present. */
static void check_archive_end(Drill *drill) {
    const Archive *archive = &drill->catalog.archive;
    const ArchiveRun *last = archive_last_run(archive);
    Findings *findings = &drill->catalog.findings;
    char *message = (archive->end_locked ? archive->lock : archive->damage)
                        ?: (char *) "the archive has lost its newest segments";

    /* A damaged segment that was the newest may only have been followed by others. */
    if (findings_barrier(findings, BARRIER_END) && archive->lost_until == 0)
        drill->scrub = true;

    findings_drop_barriers(findings, BARRIER_END);
    if (archive->lost_until > 0)
        findings_set_barrier(findings,
                             &(Barrier){last ? last->until : 0, MIN(archive->lost_until, drill->started),
                                        message, BARRIER_END});

    if (!backup_outlasts_damage(&drill->catalog, drill->backup)) {
        if (!strv_contains((const char *const *) drill->faults, message))
            strv_append(&drill->faults, message);
    } else if (backup_run(&drill->catalog, drill->backup) != last)
        strv_take(&drill->faults, xasprintf("the archive has a hole after backup %s", drill->backup->name));
}

/* Steps 1 and 2. Returns whether there are checksums. */
static int restore_backup(Drill *drill, Error *error) {
    const Manifest *backup = drill->backup;
    _cleanup_recovery_ Recovery recovery = {};
    usec_t start = clock_monotonic();

    int r = open_backup(drill, backup, &recovery, error);
    if (r <= 0)
        return r;
    usec_t opening = clock_monotonic() - start;

    drill->server_version = xstrdup(sql_server_version(recovery.mysqld.sql));
    r = checksums_compute(recovery.mysqld.sql, &drill->checksums, error);
    if (r < 0)
        return r;

    if (!verdict_is(drill, backup, VERDICT_DISPUTED))
        set_verdict(drill, backup, VERDICT_RESTORED, NULL, NULL);

    start = clock_monotonic();
    if (!backup_has_abandoned(&drill->catalog, backup)) {
        r = replay(drill, backup, &recovery, &(RecoveryTarget){}, drill->started, error);
        if (r <= 0)
            return r < 0 ? r : true;
    }

    r = temporary_mysqld_stop(&recovery.mysqld, error);
    if (r < 0)
        return r;
    drill->duration = opening + clock_monotonic() - start;

    r = tablespaces_check(recovery.data, DATA_CLEAN, NULL, error);
    if (r < 0) /* the objects were whole, so the cause may well be the scratch volume */
        return error_wrap(error, -EIO, "the restored data fails its check");

    strv_take(&drill->proofs, xasprintf("Restored backup %s and %" PRIu64 " later transactions.",
                                        backup->name, recovery.point.transactions));
    return true;
}

/* Whether this pod's mysqld may open the backup, and the archive is thought to lead from it to the drill's
 * backup. A dispute is no obstacle, since the drill is to settle it. */
static bool can_be_base(const Drill *drill, const Manifest *base) {
    const Catalog *catalog = &drill->catalog;
    const ArchiveRun *run = backup_run(catalog, base);

    if (!run || run != backup_run(catalog, drill->backup) || verdict_is(drill, base, VERDICT_DAMAGED) ||
        verdict_is(drill, base, VERDICT_LOCKED) || backup_has_abandoned(catalog, base) ||
        backup_has_abandoned(catalog, drill->backup) ||
        !gtid_set_contains(&drill->backup->gtids, &base->gtids))
        return false;

    /* A run that falls short of the backup is waited for only if it can still grow. */
    if (!catalog_covers(catalog, &run->after, &drill->backup->gtids) &&
        (run != archive_last_run(&catalog->archive) || catalog->archive.lost_until > 0))
        return false;

    ARRAY_FOREACH (barrier, catalog->findings.barriers, catalog->findings.barrier_count)
        if (barrier->cause != BARRIER_DISPUTE && base->started <= barrier->until &&
            barrier->from < drill->backup->time)
            return false;

    _cleanup_free_ char *from = xstrndup(base->server_version, strcspn(base->server_version, "-"));
    _cleanup_free_ char *to = xstrndup(drill->server_version, strcspn(drill->server_version, "-"));
    return version_check_upgrade(from, to, NULL) != -EOPNOTSUPP;
}

/* The newest that has been drilled itself. Two backups that were both taken after a member had diverged would
 * agree, so those that drills have skipped count only if there is no other, and then the oldest. */
static const Manifest *choose_base(const Drill *drill) {
    const Manifest *base = NULL;

    for (size_t i = (size_t) (drill->backup - drill->catalog.backups); i-- > 0;) {
        const Manifest *candidate = &drill->catalog.backups[i];

        if (can_be_base(drill, candidate)) {
            base = candidate;
            if (backup_finding(&drill->catalog, base))
                break;
        }
    }
    return base;
}

typedef enum Comparison {
    COMPARISON_NONE, /* a fault, which has been noted, has kept the base from being restored */
    COMPARISON_EQUAL,
    COMPARISON_DIFFERENT,
} Comparison;

/* Step 3, for one base. With COMPARISON_DIFFERENT, *ret names the tables. */
static int compare_with(Drill *drill, const Manifest *base, char **ret, Error *error) {
    _cleanup_recovery_ Recovery recovery = {};
    _cleanup_(checksums_done) Checksums checksums = {};
    const Manifest *backup = drill->backup;
    usec_t start = clock_monotonic();

    if (!catalog_covers(&drill->catalog, &backup_run(&drill->catalog, base)->after, &backup->gtids) &&
        !gtid_set_equal(&base->gtids, &backup->gtids))
        return error_set(error, -EAGAIN, "the archive does not reach backup %s yet", backup->name);

    int r = open_backup(drill, base, &recovery, error);
    if (r <= 0)
        return r < 0 ? r : COMPARISON_NONE;

    r = replay(drill, base, &recovery, &(RecoveryTarget){.exactly = &backup->gtids}, backup->started - 1,
               error);
    if (r <= 0)
        return r < 0 ? r : COMPARISON_NONE;
    drill->duration = MAX(drill->duration, clock_monotonic() - start);

    r = checksums_compute(recovery.mysqld.sql, &checksums, error);
    if (r < 0)
        return r;

    *ret = checksums_difference(&checksums, &drill->checksums);
    if (*ret)
        return COMPARISON_DIFFERENT;

    strv_take(&drill->proofs,
              xasprintf("Backup %s and %" PRIu64 " transactions of the archive give the same %zu tables.",
                        base->name, recovery.point.transactions, checksums.count));
    return COMPARISON_EQUAL;
}

/* Two backups from the same history agree, so neither is disputed any longer, and nor is the archive between
 * them. A backup that lies between them and is disputed stays so. */
static void note_agreement(Drill *drill, const Manifest *base) {
    Findings *findings = &drill->catalog.findings;

    set_verdict(drill, base, VERDICT_RESTORED, NULL, NULL);
    set_verdict(drill, drill->backup, VERDICT_RESTORED, NULL, NULL);
    for (size_t i = findings->barrier_count; i-- > 0;) {
        const Barrier *barrier = &findings->barriers[i];

        if (barrier->cause == BARRIER_DISPUTE && base->started <= barrier->until &&
            barrier->until < drill->backup->started)
            findings_drop_barrier(findings, i);
    }
}

static void note_dispute(Drill *drill, const Manifest *base, const char *tables) {
    const Manifest *backup = drill->backup;
    bool known = verdict_is(drill, backup, VERDICT_DISPUTED);
    _cleanup_free_ char *message =
        xasprintf("backup %s, from %s, differs in %s from what backup %s, from %s, and the archive give",
                  backup->name, strempty(backup->donor), tables, base->name, strempty(base->donor));

    strv_append(&drill->faults, message);
    if (known) /* the dispute may have been settled since */
        return;

    /* Any backup of the same member that drills have skipped may have the same rows. */
    for (const Manifest *skipped = base + 1; skipped < backup; skipped++) {
        _cleanup_free_ char *doubt =
            xasprintf("backup %s may be wrong too, since %s", skipped->name, message);

        if (!backup_finding(&drill->catalog, skipped) && streq(skipped->donor, backup->donor))
            set_verdict(drill, skipped, VERDICT_DISPUTED, doubt, base->name);
    }

    set_verdict(drill, backup, VERDICT_DISPUTED, message, base->name);
    findings_set_barrier(
        &drill->catalog.findings,
        &(Barrier){base->time, MAX(backup->started - 1, base->started), message, BARRIER_DISPUTE});
}

/* For a base that is disputed: tries the other side of that dispute. Returns whether it agrees. */
static int try_opponent(Drill *drill, const Manifest *base, Error *error) {
    const Manifest *opponent = catalog_find(&drill->catalog, backup_finding(&drill->catalog, base)->base);
    const char *witness = drill->backup->donor;
    _cleanup_free_ char *tables = NULL;

    if (!opponent || !can_be_base(drill, opponent))
        return false;

    /* Where two members are in dispute, it proves nothing that one of them agrees with itself. */
    if (streq(witness, opponent->donor) && !streq(witness, base->donor))
        return false;

    int r = compare_with(drill, opponent, &tables, error);
    if (r != COMPARISON_EQUAL)
        return r < 0 ? r : false;

    note_agreement(drill, opponent);
    drill->diverged = streq(witness, base->donor) ? NULL : base->donor;
    strv_take(&drill->proofs, drill->diverged
                                  ? xasprintf("So backup %s is wrong: rebuild %s, whose data has diverged.",
                                              base->name, base->donor)
                                  : xasprintf("So backup %s is wrong.", base->name));
    return true;
}

static int compare_with_base(Drill *drill, Error *error) {
    const Manifest *base = choose_base(drill);
    _cleanup_free_ char *tables = NULL;

    if (!base && verdict_is(drill, drill->backup, VERDICT_DISPUTED))
        strv_append(&drill->faults, backup_finding(&drill->catalog, drill->backup)->message);
    if (!base) {
        strv_append(&drill->proofs, "No earlier backup leads to it, so its tables were not compared.");
        return 0;
    }

    int r = verdict_is(drill, base, VERDICT_DISPUTED) ? try_opponent(drill, base, error) : false;
    if (r != 0)
        return r;

    r = compare_with(drill, base, &tables, error);
    if (r == COMPARISON_EQUAL)
        note_agreement(drill, base);
    if (r == COMPARISON_DIFFERENT)
        note_dispute(drill, base, tables);
    return r;
}

/* A replay that meets damage does not tell how far the archive is good. Where the scrub has found the segment
 * that is to blame, that gives the narrower barrier. */
static void settle_stop(Drill *drill) {
    Findings *findings = &drill->catalog.findings;
    const Barrier *damage = findings_barrier(findings, BARRIER_DAMAGE);

    if (drill->stop.message && (!damage || damage->until < drill->stop.from))
        findings_set_barrier(findings, &drill->stop);
}

static int scrub(Drill *drill, Error *error) {
    _cleanup_free_ char *path = config_path(BACKUP_SCRATCH_DIR "/segment");
    _cleanup_strv_ char **news = NULL;

    _cleanup_close_ int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0640);
    if (fd < 0)
        return error_wrap(error, errno_negative(), "cannot create %s", path);

    int r = scrub_backups(drill->store, &drill->catalog, drill->started, &news, error);
    if (r < 0)
        return r;

    r = scrub_archive(drill->store, &drill->catalog, fd, &news, error);
    if (r < 0)
        return r;

    STRV_FOREACH (message, news)
        if (!drill->stop.message || !strstr(drill->stop.message, *message))
            strv_append(&drill->faults, *message);
    settle_stop(drill);
    strv_append(&drill->proofs, "Every other object has been read.");
    return 0;
}

static int choose_backup(Drill *drill, Error *error) {
    const Catalog *catalog = &drill->catalog;
    RecoveryPlan plan = {};

    if (!drill->config->name)
        plan.backup = catalog_newest_backup(catalog);

    const LockedBackup *locked = drill->config->name ? NULL : catalog_locked_after(catalog, plan.backup);
    if (locked)
        return error_set(error, FAILURE_KEY, "%s", locked->message);

    if (!plan.backup && (drill->config->name || !drill->faults)) {
        int r = recovery_plan_choose(catalog, &(RecoveryTarget){drill->config->name}, &plan, error);
        if (r < 0)
            return r;
    }

    drill->backup = plan.backup;
    return 0;
}

/* Steps 1 to 4. */
static int examine(Drill *drill, Error *error) {
    _cleanup_free_ char *source_id = NULL;
    _cleanup_strv_ char **losses = NULL;

    int r = source_choose(drill->store, drill->config->source_id, &source_id, error);
    if (r < 0)
        return r;

    r = catalog_load_current(drill->config, drill->store, source_id, drill->started, &drill->catalog, error);
    if (r < 0)
        return r;

    r = catalog_check_keys(&drill->catalog, error);
    if (r < 0)
        return r;
    if (drill->catalog.findings_lock) /* this drill replaces that document, and so has to find all again */
        drill->scrub = true;

    r = scrub_listing(drill->store, &drill->catalog, &losses, &drill->faults, error);
    if (r < 0)
        return r;

    /* The first drill that runs unasked takes the archive as it finds it, since the old holes in a store of
     * 0.1.0 look like losses. */
    if (drill->scrub || drill->catalog.findings.success.time > 0)
        STRV_FOREACH (loss, losses)
            strv_append(&drill->faults, *loss);

    r = choose_backup(drill, error);
    if (r < 0 || !drill->backup)
        return r;

    if (!drill->config->name)
        check_archive_end(drill);

    r = restore_backup(drill, error);
    if (r > 0)
        r = compare_with_base(drill, error);
    if (r < 0)
        return r;

    (void) tree_remove(drill->work);
    return drill->scrub ? scrub(drill, error) : 0;
}

static bool finding_is_current(const Catalog *catalog, const BackupFinding *finding) {
    const Manifest *backup = catalog_find(catalog, finding->name);

    ARRAY_FOREACH (unusable, catalog->unusable, catalog->unusable_count)
        if (unusable->damage && streq(unusable->name, finding->name))
            return true;
    return backup ? backup->time == finding->time : !!catalog_find_locked(catalog, finding->name);
}

/* Keeps the document small: it drops what concerns only objects that are gone, and the oldest successes. */
static void forget_outdated(Catalog *catalog) {
    Findings *findings = &catalog->findings;
    size_t restored = 0;

    for (size_t i = findings->backup_count; i-- > 0;)
        if (!finding_is_current(catalog, &findings->backups[i]) ||
            (findings->backups[i].verdict == VERDICT_RESTORED && ++restored > RESTORED_KEPT))
            findings_drop_backup(findings, i);

    if (catalog->backup_count == 0 || catalog->archive.segments.count == 0)
        return;

    usec_t oldest = MIN(catalog->backups[0].started, catalog->archive.segments.items[0].until);
    for (size_t i = findings->barrier_count; i-- > 0;)
        if (findings->barriers[i].until < oldest)
            findings_drop_barrier(findings, i);
}

static char *summarize(Drill *drill) {
    const Findings *findings = &drill->catalog.findings;
    _cleanup_buffer_ Buffer text = {};
    size_t count = strv_length(drill->faults), known = 0;

    for (size_t i = 0; i < MIN(count, FAULTS_NAMED); i++)
        buffer_printf(&text, "%s%s", i > 0 ? "; " : "", drill->faults[i]);
    if (count > FAULTS_NAMED)
        buffer_printf(&text, "; and %zu more", count - FAULTS_NAMED);
    if (count > 0)
        return buffer_steal(&text);

    ARRAY_FOREACH (finding, findings->backups, findings->backup_count)
        known += finding->verdict != VERDICT_RESTORED;
    known += findings->barrier_count + strv_length(findings->losses);
    strv_take(&drill->proofs,
              xasprintf("The longest restore took %.1f s.", (double) drill->duration / USEC_PER_SEC));
    if (known > 0)
        strv_append(&drill->proofs, "The store has faults that are known: see mysqlopctl backups.");
    return strv_join(drill->proofs, " ");
}

/* Step 5. */
static int conclude(Drill *drill, Json **ret, Error *error) {
    _cleanup_free_ char *summary = summarize(drill);
    Findings *findings = &drill->catalog.findings;
    DrillReport *report = drill->faults ? &findings->failure : &findings->success;

    drill_report_done(report);
    *report = (DrillReport){xstrdup(drill->backup ? drill->backup->name : NULL), clock_realtime(),
                            drill->duration, text_printable(summary), xstrdup(drill->diverged)};
    if (drill->faults)
        findings->failures++;
    else if (drill->backup == catalog_newest_backup(&drill->catalog)) {
        drill_report_done(&findings->failure);
        findings->failures = 0;
    }
    forget_outdated(&drill->catalog);

    int r = findings_write(drill->store, drill->catalog.source_id, findings, error);
    if (r < 0)
        return error_wrap(error, r, "cannot record the drill's result (%s)", report->message);
    json_unref(archiver_try_request(drill->config, "POST", BACKUP_PATH_CATALOG));

    STRV_FOREACH (fault, drill->faults) {
        _cleanup_free_ char *printable = text_printable(*fault);

        log_warning("Found: %s", printable);
    }
    if (drill->faults)
        return error_set(error, FAILURE_DRILL, "%s", report->message);

    log_info("%s", report->message);
    *ret = JSON_OBJECT({"backup", json_string(report->backup)},
                       {"milliseconds", json_int((int64_t) (report->duration / USEC_PER_MSEC))},
                       {"message", json_string(report->message)});
    return 0;
}

int backup_verb_drill(const VerbRequest *request, Json **ret, Error *error) {
    for (unsigned attempt = 1;; attempt++) {
        _cleanup_(drill_done) Drill drill = {
            .config = request->config,
            .store = request->store,
            .scrub = request->all,
            .work = config_path(BACKUP_SCRATCH_DIR "/drill"),
            .started = clock_realtime(),
        };

        int r = examine(&drill, error);
        if (r >= 0)
            return conclude(&drill, ret, error);
        if (r != FAILURE_OVERTAKEN || attempt == ATTEMPTS)
            return r;
        log_info("Beginning again, since %s.", error_message(error, r));
    }
}
