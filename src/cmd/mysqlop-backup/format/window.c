/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/format/window.h"

#include "cmd/mysqlop-backup/failure.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

void recovery_target_done(RecoveryTarget *target) {
    gtid_set_done(&target->before);
}

const ArchiveRun *backup_run(const Catalog *catalog, const Manifest *backup) {
    for (size_t i = catalog->archive.run_count; i-- > 0;)
        if (catalog_covers(catalog, &backup->gtids, &catalog->archive.runs[i].before))
            return &catalog->archive.runs[i];
    return NULL;
}

bool backup_outlasts_damage(const Catalog *catalog, const Manifest *backup) {
    /* The donor may have lagged, so a locked end may have transactions that even a later backup lacks. */
    if (catalog->archive.end_locked)
        return false;
    return catalog->archive.lost_until == 0 || backup->started > catalog->archive.lost_until;
}

/* The first barrier that stops a replay on the backup, or NULL. */
static const Barrier *backup_barrier(const Catalog *catalog, const Manifest *backup) {
    const Barrier *first = NULL;

    ARRAY_FOREACH (barrier, catalog->findings.barriers, catalog->findings.barrier_count)
        if (backup->started <= barrier->until && (!first || barrier->from < first->from))
            first = barrier;
    return first;
}

char *recovery_doubt(const Catalog *catalog, const Manifest *backup, usec_t time) {
    const BackupFinding *fault = backup_fault(catalog, backup);
    const char *message = fault && fault->verdict == VERDICT_DISPUTED ? fault->message : NULL;

    ARRAY_FOREACH (barrier, catalog->findings.barriers, catalog->findings.barrier_count)
        if (barrier->cause == BARRIER_DISPUTE && backup->started <= barrier->until && time > barrier->from)
            message = barrier->message;

    if (catalog->findings_lock)
        return xstrdup("What drills have found about this data is not known, since " LAYOUT_DRILLS
                       " lacks its key.");

    _cleanup_free_ char *printable = text_printable(strempty(message));
    return message ? xasprintf("Check the data: a drill has found that %s.", printable) : NULL;
}

const Manifest *run_first_backup(const Catalog *catalog, const ArchiveRun *run) {
    bool is_last = run == archive_last_run(&catalog->archive);

    ARRAY_FOREACH (backup, catalog->backups, catalog->backup_count) {
        const Barrier *barrier = backup_barrier(catalog, backup);

        if (backup_is_sound(catalog, backup) && backup_run(catalog, backup) == run &&
            (!barrier || (!is_last && barrier->from >= run->until)))
            return backup;
    }
    return NULL;
}

static Json *windows_describe(const Catalog *catalog) {
    Json *windows = json_new_array(), *window = NULL;
    const ArchiveRun *window_run = NULL;
    usec_t window_until = 0;

    ARRAY_FOREACH (backup, catalog->backups, catalog->backup_count) {
        const ArchiveRun *run = backup_run(catalog, backup);
        const Barrier *barrier = backup_barrier(catalog, backup);
        if (!run || !backup_is_sound(catalog, backup))
            continue;

        usec_t until = barrier ? MIN(barrier->from, run->until) : run->until;
        if (until < backup->time)
            continue;

        if (run != window_run || backup->time > window_until) {
            window = JSON_OBJECT({"from", time_to_json(backup->time)});
            json_append(windows, window);
            window_run = run;
            window_until = 0;
        }
        window_until = MAX(window_until, until);
        json_set(window, "until", time_to_json(window_until));
    }
    return windows;
}

static bool catalog_holds(const Catalog *catalog, const GtidSet *gtids) {
    ARRAY_FOREACH (run, catalog->archive.runs, catalog->archive.run_count)
        if (gtid_set_contains(&run->after, gtids))
            return true;
    ARRAY_FOREACH (backup, catalog->backups, catalog->backup_count)
        if (catalog_covers(catalog, &backup->gtids, gtids))
            return true;
    return false;
}

void catalog_add_progress(Catalog *catalog, const GtidSet *archived, usec_t until) {
    ArchiveRun *run = archive_last_run(&catalog->archive);

    /* Segments that were deleted from the end of the archive leave no hole that the store itself could
     * show. */
    if (archived->count > 0 && !catalog_holds(catalog, archived))
        catalog->archive.lost_until = USEC_INFINITY;
    if (run && gtid_set_contains(&run->after, archived))
        run->until = MAX(run->until, until);
}

static char *windows_in_words(const Catalog *catalog) {
    _cleanup_json_ Json *windows = windows_describe(catalog);
    Buffer text = {};

    JSON_ARRAY_FOREACH (window, windows)
        buffer_printf(&text, "%s from %s to %s", text.size > 0 ? ", and" : "Any time can be restored",
                      json_get_string(window, "from"), json_get_string(window, "until"));
    if (text.size == 0)
        buffer_puts(&text, "Only the backups themselves can be restored");
    return buffer_steal(&text);
}

/* Fails with the cause, followed by what can be restored. A hole that comes from a locked or damaged
 * segment is reported as that. */
static int refuse(const Catalog *catalog, int r, const char *why, Error *error) {
    _cleanup_free_ char *windows = windows_in_words(catalog);

    if (r == FAILURE_GAP && catalog->archive.lock)
        return error_set(error, FAILURE_KEY, "%s. %s", catalog->archive.lock, windows);
    if (r == FAILURE_GAP && catalog->archive.damage)
        return error_set(error, FAILURE_DAMAGED, "%s. %s", catalog->archive.damage, windows);
    return error_set(error, r, "%s. %s", why, windows);
}

/* Whether the target is a time or a GTID, as opposed to just a backup or the latest point. */
static bool target_is_point(const RecoveryTarget *target) {
    return target->has_time || target->before.count > 0;
}

static bool backup_precedes(const Manifest *backup, const RecoveryTarget *target) {
    if (target->before.count > 0)
        return !gtid_set_contains(&backup->gtids, &target->before);
    return !target->has_time || backup->time <= target->time;
}

static int choose_named(const Catalog *catalog, const RecoveryTarget *target, const Manifest **ret,
                        Error *error) {
    const Manifest *backup = catalog_find(catalog, target->backup);
    const LockedBackup *locked = catalog_find_locked(catalog, target->backup);

    if (locked)
        return error_set(error, FAILURE_KEY, "%s", locked->message);
    ARRAY_FOREACH (unusable, catalog->unusable, catalog->unusable_count) {
        if (!streq(unusable->name, target->backup))
            continue;
        if (unusable->damage)
            return error_set(error, FAILURE_DAMAGED, "%s", unusable->damage);
        return error_set(error, FAILURE_NOT_FOUND, "backup %s was never finished", unusable->name);
    }
    if (!backup)
        return error_set(error, FAILURE_NOT_FOUND, "source %s has no backup %s", catalog->source_id,
                         target->backup);
    if (target_is_point(target) && backup_has_abandoned(catalog, backup))
        return refuse(catalog, FAILURE_WINDOW,
                      "the backup has transactions that the cluster has lost, as in a forced promotion",
                      error);
    if (!backup_precedes(backup, target))
        return refuse(catalog, FAILURE_WINDOW, "the backup was taken after that point", error);

    *ret = backup;
    return 0;
}

/* For a backup in which a drill has found a fault: the newest sound one from which the archive leads to the
 * same transactions, or else the backup itself. */
static const Manifest *substitute(const Catalog *catalog, const Manifest *backup) {
    const ArchiveRun *run = backup_run(catalog, backup);

    if (!run || !catalog_covers(catalog, &run->after, &backup->gtids))
        return backup;

    for (size_t i = (size_t) (backup - catalog->backups); i-- > 0;) {
        const Manifest *older = &catalog->backups[i];
        const Barrier *barrier = backup_barrier(catalog, older);

        if (backup_is_sound(catalog, older) && backup_run(catalog, older) == run &&
            gtid_set_contains(&backup->gtids, &older->gtids) && (!barrier || barrier->from >= backup->time))
            return older;
    }
    return backup;
}

static int choose_newest(const Catalog *catalog, const RecoveryTarget *target, const Manifest **ret,
                         Error *error) {
    const Manifest *newest = NULL;

    ARRAY_FOREACH (backup, catalog->backups, catalog->backup_count)
        if (!backup_has_abandoned(catalog, backup) && backup_precedes(backup, target))
            newest = backup;

    /* A locked or damaged backup can be passed over for a time or a GTID, since the archive proves that the
     * target was reached from the older backup. For the latest point there is no such proof: a newer backup
     * may hold transactions that the archive lacks. */
    const LockedBackup *locked = catalog_locked_after(catalog, newest);
    if (locked && (!newest || !target_is_point(target)))
        return refuse(catalog, FAILURE_KEY, locked->message, error);

    ARRAY_FOREACH (unusable, catalog->unusable, catalog->unusable_count)
        if (unusable->damage &&
            (!newest || (!target_is_point(target) && !folder_precedes(unusable->modified, newest))))
            return refuse(catalog, FAILURE_DAMAGED, unusable->damage, error);

    if (catalog->backup_count == 0)
        return error_set(error, FAILURE_NOT_FOUND, "source %s has no backup", catalog->source_id);
    if (!newest)
        return refuse(catalog, FAILURE_WINDOW, "no backup was taken before that point", error);

    *ret = backup_fault(catalog, newest) ? substitute(catalog, newest) : newest;
    return 0;
}

static bool run_reaches(const ArchiveRun *run, const RecoveryTarget *target) {
    if (target->before.count > 0)
        return gtid_set_contains(&run->after, &target->before);
    return run->until >= target->time;
}

int recovery_plan_choose(const Catalog *catalog, const RecoveryTarget *target, RecoveryPlan *ret,
                         Error *error) {
    const ArchiveRun *last = archive_last_run(&catalog->archive);
    const Manifest *backup = NULL;

    /* Only a backup that is named, with nothing replayed on it, is the same whatever has been abandoned. */
    if (catalog->abandoned_lock && (!target->backup || target_is_point(target)))
        return error_set(error, FAILURE_KEY, "%s", catalog->abandoned_lock);
    if (target->before.count > 0 && gtid_set_contains(&catalog->abandoned, &target->before))
        return refuse(catalog, FAILURE_WINDOW,
                      "the cluster has lost that transaction, as in a forced promotion", error);

    int r = target->backup ? choose_named(catalog, target, &backup, error)
                           : choose_newest(catalog, target, &backup, error);
    if (r < 0)
        return r;

    const ArchiveRun *run = backup_run(catalog, backup);
    bool point = target_is_point(target);
    if (target->backup && !point) {
        *ret = (RecoveryPlan){backup, NULL};
        return 0;
    }
    if (point && run && run_reaches(run, target)) {
        *ret = (RecoveryPlan){backup, run};
        return 0;
    }

    /* The archive does not lead from this backup to the point, but it may from a newer one. */
    const LockedBackup *locked = target->backup ? NULL : catalog_locked_after(catalog, backup);
    if (locked && run != last)
        return refuse(catalog, FAILURE_KEY, locked->message, error);

    if (run != last || !backup_outlasts_damage(catalog, backup))
        return refuse(catalog, FAILURE_GAP, "the archive has a hole between the last backup and that point",
                      error);
    if (point)
        return refuse(catalog, FAILURE_WINDOW,
                      target->has_time ? "the archive ends before that time"
                                       : "the archive has no such transaction",
                      error);

    *ret = (RecoveryPlan){backup, run};
    return 0;
}

static Json *hole_new(usec_t from, const Manifest *next, Json *message) {
    return JSON_OBJECT({"from", time_to_json(from)},
                       {"until", next ? time_to_json(next->time) : NULL},
                       {"message", message});
}

static Json *gap_describe(const Catalog *catalog, const ArchiveRun *run) {
    _cleanup_free_ char *from = timestamp_format(run[-1].until, false);

    return hole_new(run[-1].until, run_first_backup(catalog, run),
                    json_stringf("The archive lacks transactions from after %s, so no time between then "
                                 "and the next backup can be restored.",
                                 from));
}

static Json *barrier_describe(const Catalog *catalog, const Barrier *barrier) {
    const Manifest *next = NULL;

    ARRAY_FOREACH (backup, catalog->backups, catalog->backup_count)
        if (!next && backup->started > barrier->until && backup_is_sound(catalog, backup))
            next = backup;
    return hole_new(MAX(barrier->from, catalog->backups[0].time), next,
                    json_stringf("A drill has found that %s.", barrier->message));
}

static int hole_compare(const void *a, const void *b) {
    return strcmp(json_get_string(*(Json *const *) a, "from"), json_get_string(*(Json *const *) b, "from"));
}

Json *holes_describe(const Catalog *catalog) {
    Json *holes = json_new_array();

    for (size_t i = 1; i < catalog->archive.run_count; i++)
        json_append(holes, gap_describe(catalog, &catalog->archive.runs[i]));

    ARRAY_FOREACH (barrier, catalog->findings.barriers, catalog->findings.barrier_count)
        if (catalog->backup_count > 0 && catalog->backups[0].started <= barrier->until)
            json_append(holes, barrier_describe(catalog, barrier));

    json_object_array_sort(holes, hole_compare);
    return holes;
}

static Json *backup_describe(const Catalog *catalog, const Manifest *backup) {
    const BackupFinding *finding = backup_finding(catalog, backup);
    Json *json = manifest_describe(backup);

    if (backup_fault(catalog, backup)) {
        json_set(json, "verified", json_boolean(false));
        json_set(json, "fault", json_string(finding->message));
    } else if (finding)
        json_set(json, "restoredTime", time_to_json(finding->checked));
    return json;
}

Json *catalog_describe(const Catalog *catalog) {
    Json *backups = json_new_array(), *damage = JSON_ARRAY(json_string(catalog->archive.damage));

    ARRAY_FOREACH (backup, catalog->backups, catalog->backup_count)
        json_append(backups, backup_describe(catalog, backup));
    ARRAY_FOREACH (unusable, catalog->unusable, catalog->unusable_count)
        json_append(damage, json_string(unusable->damage));

    Json *locks = JSON_ARRAY(json_string(catalog->findings_lock), json_string(catalog->archive.lock));
    ARRAY_FOREACH (locked, catalog->locked, catalog->locked_count)
        json_append(locks, json_string(locked->message));

    return JSON_OBJECT({"sourceID", json_string(catalog->source_id)},
                       {"cluster", json_string(catalog->cluster)},
                       {"backups", backups},
                       {"windows", windows_describe(catalog)},
                       {"holes", holes_describe(catalog)},
                       {"damage", damage},
                       {"lockedObjects", locks},
                       {"drills", findings_describe(&catalog->findings)});
}
