/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/format/retention.h"

#include "lib/base/text.h"

/* No piece of a backup takes this long to write, so the Job that was writing the backup is gone. */
#define UNFINISHED_EXPIRY_USEC (2 * USEC_PER_DAY)

/* The index of the oldest backup that the window needs. */
static size_t first_needed(const Catalog *catalog, usec_t cutoff) {
    for (size_t i = catalog->backup_count; i-- > 0;)
        if (catalog->backups[i].time <= cutoff && backup_is_sound(catalog, &catalog->backups[i]))
            return i;
    return 0;
}

bool retention_expires(const Catalog *catalog, const Manifest *backup, usec_t cutoff) {
    return backup < catalog->backups + first_needed(catalog, cutoff) &&
           backup != catalog_proven_backup(catalog);
}

bool retention_expires_unusable(const Catalog *catalog, const UnusableBackup *unusable, usec_t cutoff,
                                usec_t now) {
    const Manifest *newest = catalog->backup_count > 0 ? &catalog->backups[catalog->backup_count - 1] : NULL;

    if (unusable->damage)
        return newest && newest->started > unusable->modified && unusable->modified < cutoff;
    return unusable->modified + UNFINISHED_EXPIRY_USEC < now;
}

bool retention_expires_locked(const Catalog *catalog, const LockedBackup *locked, usec_t cutoff) {
    const Manifest *proven = catalog_proven_backup(catalog);

    if (catalog->backup_count == 0)
        return false;

    const Manifest *first = &catalog->backups[first_needed(catalog, cutoff)];
    if (first->time > cutoff || !backup_is_sound(catalog, first) || !folder_precedes(locked->modified, first))
        return false;

    ARRAY_FOREACH (finding, catalog->findings.backups, catalog->findings.backup_count)
        if (streq(finding->name, locked->name) && finding->verdict == VERDICT_RESTORED &&
            (!proven || proven->time <= finding->time))
            return false;
    return true;
}

bool retention_needs(const Catalog *catalog, usec_t cutoff, bool has_drills, const GtidSet *gtids) {
    const Manifest *proven = has_drills ? catalog_proven_backup(catalog) : NULL;

    ARRAY_FOREACH (locked, catalog->locked, catalog->locked_count)
        if (!retention_expires_locked(catalog, locked, cutoff))
            return true;
    if (proven && !catalog_covers(catalog, &proven->gtids, gtids))
        return true;
    for (size_t i = first_needed(catalog, cutoff); i < catalog->backup_count; i++)
        if (!catalog_covers(catalog, &catalog->backups[i].gtids, gtids))
            return true;
    return false;
}
