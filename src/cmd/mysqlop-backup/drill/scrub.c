/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/drill/scrub.h"

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/window.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

int backup_is_stored(Store *store, const Manifest *backup, Error *error) {
    _cleanup_free_ char *folder = backup_folder(backup->source_id, backup->name);
    _cleanup_free_ char *key = xasprintf("%s" LAYOUT_MANIFEST, folder);
    _cleanup_json_ Json *json = NULL;

    int r = document_read(store, key, &json, error);
    if (r == -ENOENT)
        return false;
    return r < 0 && r != FAILURE_DAMAGED ? r : true;
}

static void note_faulty_backup(Catalog *catalog, char *name, usec_t time, Verdict verdict, char *message,
                               char ***news) {
    const BackupFinding *known = findings_of_backup(&catalog->findings, name, time);

    if (!known || known->verdict != verdict)
        strv_append(news, message);
    findings_set_backup(&catalog->findings, &(BackupFinding){name, time, verdict, clock_realtime(), message});
}

/* Where the archiver could not go on, it has begun the next run with an empty segment. So a run that begins
 * with transactions has lost the segments before it. */
static int check_run_start(Store *store, const Catalog *catalog, const ArchiveRun *run, char ***losses,
                           Error *error) {
    const Segment *first = &catalog->archive.segments.items[run->begin];
    _cleanup_free_ char *key = segment_key(catalog->source_id, first);
    _cleanup_segment_header_ SegmentHeader header = {};

    ARRAY_FOREACH (locked, catalog->archive.locked.items, catalog->archive.locked.count)
        if (locked->last + 1 == first->first)
            return 0;

    int r = segment_read_header(store, catalog->source_id, first, &header, error);
    if (r < 0 && r != -ENOENT)
        return r;
    if (r >= 0 && header.size > 0)
        strv_take(losses, xasprintf("the archive has lost what came before %s", key));
    return 0;
}

/* The archive's start is only ever pruned together with the backups that need it. The exception is the
 * backup that retention keeps as the last known to restore, which is then the oldest. */
static void check_archive_start(const Catalog *catalog, char ***losses) {
    const Manifest *stranded = NULL;

    if (catalog->archive.run_count == 0 && catalog->findings.backup_count == 0)
        return; /* there may never have been an archive */
    if (catalog->archive.lock)
        return; /* see find_locks() */

    ARRAY_FOREACH (backup, catalog->backups, catalog->backup_count)
        if (backup_is_sound(catalog, backup) && !backup_run(catalog, backup) &&
            (backup != catalog->backups || backup != catalog_proven_backup(catalog)))
            stranded = backup;
    if (stranded)
        strv_take(losses, xasprintf("the archive has lost what followed backup %s", stranded->name));
}

/* Locked segments matter only if they may be what keeps a backup from leading to the archive's end. */
static void find_locks(const Catalog *catalog, char ***locks) {
    const Archive *archive = &catalog->archive;
    bool stranded = false;

    ARRAY_FOREACH (locked, catalog->locked, catalog->locked_count)
        strv_append(locks, locked->message);
    ARRAY_FOREACH (backup, catalog->backups, catalog->backup_count)
        stranded = stranded || (backup_is_sound(catalog, backup) &&
                                backup_run(catalog, backup) != archive_last_run(archive));
    if (stranded && archive->lock && !archive->end_locked)
        strv_append(locks, archive->lock);
}

/* After its first comma, the message about a locked object lists the Secret's entries, which may change. */
static bool lock_is_known(char **known, const char *lock) {
    STRV_FOREACH (message, known)
        if (strncmp(*message, lock, strcspn(lock, ",") + 1) == 0)
            return true;
    return false;
}

int scrub_listing(Store *store, Catalog *catalog, char ***new_losses, char ***news, Error *error) {
    const char *const *known = (const char *const *) catalog->findings.losses;
    _cleanup_strv_ char **losses = NULL, **locks = NULL;

    check_archive_start(catalog, &losses);
    if (catalog->archive.damage)
        strv_append(&losses, catalog->archive.damage);
    for (size_t i = 1; i < catalog->archive.run_count; i++) {
        int r = check_run_start(store, catalog, &catalog->archive.runs[i], &losses, error);
        if (r < 0)
            return r;
    }

    ARRAY_FOREACH (unusable, catalog->unusable, catalog->unusable_count)
        if (unusable->damage)
            note_faulty_backup(catalog, unusable->name, 0, VERDICT_DAMAGED, unusable->damage, news);

    STRV_FOREACH (loss, losses)
        if (!strv_contains(known, *loss))
            strv_append(new_losses, *loss);

    find_locks(catalog, &locks);
    STRV_FOREACH (lock, locks) {
        if (!lock_is_known(catalog->findings.losses, *lock))
            strv_append(news, *lock);
        strv_append(&losses, *lock);
    }

    strv_free(catalog->findings.losses);
    catalog->findings.losses = TAKE_PTR(losses);
    return 0;
}

static int read_backup(Store *store, const Manifest *backup, Error *error) {
    _cleanup_free_ char *folder = backup_folder(backup->source_id, backup->name);
    _cleanup_(unpacker_freep) Unpacker *unpacker = unpacker_new(store, folder, &backup->pieces);
    const void *data;
    ssize_t n;

    log_info("Reading backup %s.", backup->name);
    while ((n = unpacker_read(unpacker, &data, error)) > 0)
        continue;
    return (int) n;
}

int scrub_backups(Store *store, Catalog *catalog, usec_t since, char ***news, Error *error) {
    ARRAY_FOREACH (backup, catalog->backups, catalog->backup_count) {
        const BackupFinding *known = backup_finding(catalog, backup);
        if (known && (known->checked >= since || known->verdict == VERDICT_DAMAGED))
            continue;

        int r = read_backup(store, backup, error);
        if (r >= 0 && known && known->verdict == VERDICT_LOCKED)
            findings_drop_backup(&catalog->findings, (size_t) (known - catalog->findings.backups));
        if (r >= 0)
            continue;
        if (r != FAILURE_DAMAGED && r != FAILURE_KEY && r != -ENOENT)
            return r;

        Verdict verdict = r == FAILURE_KEY ? VERDICT_LOCKED : VERDICT_DAMAGED;
        _cleanup_free_ char *message = xasprintf("backup %s: %s", backup->name, error_message(error, r));
        r = backup_is_stored(store, backup, error);
        if (r < 0)
            return r;
        if (r > 0)
            note_faulty_backup(catalog, backup->name, backup->time, verdict, message, news);
    }
    return 0;
}

/* One barrier covers all from the first damaged or locked segment to the last. That keeps the findings small
 * whatever the damage, and only the backups after the last lead to the present in any case. */
int scrub_archive(Store *store, Catalog *catalog, int fd, char ***news, Error *error) {
    const Segments *segments = &catalog->archive.segments;
    Findings *findings = &catalog->findings;
    _cleanup_free_ char *cause = NULL;
    Barrier found = {.cause = BARRIER_DAMAGE};
    size_t count = 0;

    log_info("Reading the archive's %zu segments.", segments->count);
    for (size_t i = 0; i < segments->count; i++) {
        _cleanup_segment_header_ SegmentHeader header = {};
        const Segment *segment = &segments->items[i];

        int r = segment_fetch(store, catalog->source_id, segment, fd, &header, error);
        if (r >= 0 || r == -ENOENT)
            continue;
        if (r != FAILURE_DAMAGED && r != FAILURE_KEY)
            return r;

        log_warning("%s", error_message(error, r));
        found.until = segment->until;
        if (count++ == 0) {
            found.from = i > 0 ? segment[-1].until : 0;
            cause = xstrdup(error_message(error, r));
        }
    }

    const Barrier *earlier = findings_barrier(findings, BARRIER_DAMAGE);
    bool known = earlier && earlier->from <= found.from && earlier->until >= found.until;
    findings_drop_barriers(findings, BARRIER_DAMAGE);
    if (count == 0)
        return 0;

    _cleanup_free_ char *message =
        count > 1 ? xasprintf("%s, and %zu later segments cannot be read either", cause, count - 1)
                  : xstrdup(cause);
    found.message = message;
    findings_set_barrier(findings, &found);
    if (!known)
        strv_append(news, message);
    return 0;
}
