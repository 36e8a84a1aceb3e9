/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/format/retention.h"

/* No piece of a backup takes this long to write, so the Job that was writing the backup is gone. */
#define UNFINISHED_EXPIRY_USEC (2 * USEC_PER_DAY)

/* The archive cannot be replayed on a backup that has abandoned transactions, so such a backup does not make
 * the older ones unnecessary. */
size_t retention_expired_backups(const Catalog *catalog, usec_t cutoff) {
    for (size_t i = catalog->backup_count; i-- > 0;)
        if (catalog->backups[i].time <= cutoff && !backup_has_abandoned(catalog, &catalog->backups[i]))
            return i;
    return 0;
}

bool retention_expires_unusable(const Catalog *catalog, const UnusableBackup *unusable, usec_t cutoff,
                                usec_t now) {
    const Manifest *newest = catalog->backup_count > 0 ? &catalog->backups[catalog->backup_count - 1] : NULL;

    if (unusable->damage)
        return newest && newest->started > unusable->modified && unusable->modified < cutoff;
    return unusable->modified + UNFINISHED_EXPIRY_USEC < now;
}

bool retention_needs(const Catalog *catalog, usec_t cutoff, const GtidSet *gtids) {
    for (size_t i = retention_expired_backups(catalog, cutoff); i < catalog->backup_count; i++)
        if (!catalog_covers(catalog, &catalog->backups[i].gtids, gtids))
            return true;
    return false;
}
