/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/snapshot/snapshot.h"

#include <inttypes.h>

#include "api/mysql/settings.h"
#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/catalog.h"
#include "cmd/mysqlop-backup/format/tar.h"
#include "cmd/mysqlop-backup/snapshot/bandwidth.h"
#include "cmd/mysqlop-backup/snapshot/donor.h"
#include "cmd/mysqlop-backup/store/archiver-client.h"
#include "cmd/mysqlop-backup/verify/verify.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/random.h"
#include "lib/base/text.h"

/* A backup is cut into objects of 4 GiB. Amazon's S3 allows 10,000 parts in an object, but several compatible
 * servers allow fewer. */
#define PIECE_SIZE ((uint64_t) 512 * STORE_PART_SIZE)
#define GRACE_USEC (3 * USEC_PER_SEC)
#define DNS_CACHE_USEC (35 * USEC_PER_SEC) /* CoreDNS keeps an answer for 30 s */

typedef struct Snapshot {
    const Config *config;
    Store *store;
    char *data;           /* the clone, on the scratch volume, which has room for only one */
    char *recipient_data; /* the data directory of the mysqld that runs CLONE */
    Discovery discovery;
    Donors *donors;            /* NULL until the members have been found */
    char **failures;           /* for each donor that was tried in vain, a message that says why */
    Json *damaged;             /* as "damagedMembers" in the result */
    const char *disputants[2]; /* the members whose backups a drill has found to differ, or NULL */
    bool has_cloned;
} Snapshot;

static void snapshot_done(Snapshot *snapshot) {
    (void) tree_remove(snapshot->data);
    free(snapshot->recipient_data);
    free(snapshot->data);
    discovery_done(&snapshot->discovery);
    donors_free(snapshot->donors);
    strv_free(snapshot->failures);
    json_unref(snapshot->damaged);
}

static void note_damage(Snapshot *snapshot, const char *name, const char *volume, const char *message) {
    _cleanup_free_ char *printable = text_printable(message);

    json_append(snapshot->damaged,
                JSON_OBJECT({"name", json_string(name)},
                                               {"volume", json_string(volume)},
                                               {"message", json_string(printable)}));
}

/* Clones and verifies one member after another, until a clone passes. Returns false if no member is left. */
static bool clone_next_verified(Snapshot *snapshot, Manifest *manifest) {
    for (;;) {
        _cleanup_error_ Error cause = {};

        const Instance *donor = donors_clone_next(snapshot->donors, manifest, &snapshot->failures);
        if (!donor)
            return false;
        snapshot->has_cloned = true;

        log_info("Verifying the copy.");
        int r = backup_verify(snapshot->data, manifest,
                              json_get_string(snapshot->config->settings, SETTING_PLUGINS), &cause);
        if (r >= 0) {
            log_info("The copy of %s has passed verification, with %" PRIu64 " tables and %" PRIu64 " pages.",
                     manifest->donor, manifest->tables, manifest->pages);
            return true;
        }

        if (r == FAILURE_DAMAGED)
            note_damage(snapshot, manifest->donor, snapshot->discovery.record.members[donor->member].volume,
                        error_message(&cause, r));

        char *message =
            xasprintf("the copy of %s %s: %s", manifest->donor,
                      r == FAILURE_DAMAGED ? "is damaged" : "cannot be opened", error_message(&cause, r));
        log_warning("%s", message);
        strv_take(&snapshot->failures, message);
    }
}

static int explain_no_copy(const Snapshot *snapshot, Error *error) {
    _cleanup_free_ char *causes = strv_join(snapshot->failures, "; ");

    if (json_length(snapshot->damaged) > 0)
        return error_set(error, FAILURE_MEMBER_DAMAGED,
                         "no member's copy passed verification, so no member is rebuilt: %s", causes);
    if (snapshot->has_cloned)
        return error_set(error, -EIO, "%s", causes);
    return error_set(error, FAILURE_SOURCE, "no member could be cloned: %s", causes);
}

static void check_remaining_members(Snapshot *snapshot) {
    _cleanup_manifest_ Manifest unused = {};

    log_info("Checking the other members for damage.");
    while (clone_next_verified(snapshot, &unused))
        continue;
}

static int upload(const Snapshot *snapshot, Manifest *manifest, Error *error) {
    _cleanup_(bandwidth_share_freep) BandwidthShare *share = NULL;
    _cleanup_free_ char *folder = backup_folder(manifest->source_id, manifest->name);

    /* An earlier pod of this Job may still be running. The random name keeps it from overwriting this
     * data. */
    _cleanup_free_ char *random = random_hex(4), *name = xasprintf("data-%s.tar.zst", random);
    _cleanup_(packer_freep) Packer *packer = packer_new(snapshot->store, folder, name, PIECE_SIZE);

    int r = bandwidth_share_new(snapshot->config, &share, error);
    if (r < 0)
        return r;

    r = tar_write(snapshot->data, packer, &manifest->data_size, error);
    if (r < 0)
        return r;

    return packer_finish(packer, &manifest->pieces, error);
}

/* The donor may have applied transactions that a failover has rolled back since. */
static int check_lineage(const Config *config, Discovery *discovery, Manifest *manifest, Error *error) {
    manifest->standby = record_is_standby(&discovery->record);

    /* If no member answers, the earlier record will do. The cluster may be gone, and this backup all that is
     * left of it. */
    (void) discovery_refresh(discovery, config, GRACE_USEC, NULL);

    bool is_standby = record_is_standby(&discovery->record);
    manifest->standby |= is_standby;
    if (is_standby ? standby_primary_lacks(config, discovery, &manifest->gtids)
                   : !record_in_lineage(&discovery->record, &manifest->gtids))
        return error_set(error, FAILURE_SOURCE, "%s had transactions that the primary lacks",
                         manifest->donor);
    manifest->epoch = discovery->record.epoch;
    return 0;
}

/* Checks that the store has every piece at its full size, and then writes the manifest. */
static int write_manifest(Store *store, Manifest *manifest, Error *error) {
    _cleanup_free_ char *folder = backup_folder(manifest->source_id, manifest->name);
    _cleanup_free_ char *key = xasprintf("%s" LAYOUT_MANIFEST, folder);

    ARRAY_FOREACH (piece, manifest->pieces.items, manifest->pieces.count) {
        _cleanup_free_ char *piece_key = xasprintf("%s%s", folder, piece->name);
        _cleanup_buffer_ Buffer end = {};

        int r = store_read(store, piece_key, piece->size - 1, 2, &end, error);
        if (r == -ENOENT || (r >= 0 && end.size != 1))
            return error_set(error, FAILURE_STORE, "%s is missing from the store, or has the wrong size",
                             piece_key);
        if (r < 0)
            return r;
    }

    manifest->completed = MAX(clock_realtime(), manifest->time);
    return document_write(store, key, manifest_to_json(manifest), error);
}

/* After the members' pods have been replaced, DNS gives their old addresses until its cache expires. */
static int find_members(Snapshot *snapshot, Error *error) {
    usec_t deadline = clock_monotonic() + DNS_CACHE_USEC;

    for (; clock_monotonic() < deadline; sleep(1))
        if (discovery_refresh(&snapshot->discovery, snapshot->config, GRACE_USEC, NULL) >= 0)
            return 0;
    return discovery_refresh(&snapshot->discovery, snapshot->config, GRACE_USEC, error);
}

static int clone_verify_and_store(Snapshot *snapshot, Manifest *manifest, Error *error) {
    int r = find_members(snapshot, error);
    if (r < 0)
        return r;

    snapshot->donors =
        donors_new(snapshot->config, &snapshot->discovery, snapshot->recipient_data, snapshot->data);
    ARRAY_FOREACH (name, snapshot->disputants, ELEMENTSOF(snapshot->disputants))
        donors_postpone(snapshot->donors, *name);
    if (!clone_next_verified(snapshot, manifest))
        return explain_no_copy(snapshot, error);

    log_info("Uploading the copy to the store.");
    r = upload(snapshot, manifest, error);
    if (r < 0)
        return r;

    r = check_lineage(snapshot->config, &snapshot->discovery, manifest, error);
    if (r < 0)
        return r;

    return write_manifest(snapshot->store, manifest, error);
}

/* Removes unfinished backups and a damaged one of this name, and writes started.json.
 *
 * A cluster never takes two backups at once, so an unfinished backup has failed for good. started.json makes
 * this backup show in a listing before any upload is complete. Writing it also detects a store that refuses
 * writes before any load is put on a donor. */
static int mark_started(const Config *config, Store *store, const Catalog *catalog, Error *error) {
    _cleanup_free_ char *folder = backup_folder(config->source_id, config->name);
    _cleanup_free_ char *key = xasprintf("%s" LAYOUT_STARTED, folder);

    ARRAY_FOREACH (unusable, catalog->unusable, catalog->unusable_count) {
        if (unusable->damage && !streq(unusable->name, config->name))
            continue;

        int r = backup_remove(store, config->source_id, unusable->name, error);
        if (r < 0)
            log_warning("Cannot remove what is left of backup %s: %s", unusable->name,
                        error_message(error, r));
    }

    int r = source_register(store, config->source_id, config->cluster, error);
    if (r < 0)
        return r;

    Json *started = JSON_OBJECT({"time", time_to_json(clock_realtime())});
    r = document_write(store, key, started, error);
    if (r < 0 || store->keyring)
        return r;

    /* If encryption has been switched on meanwhile, the list of plain objects may lack this backup. */
    _cleanup_free_ char *cluster = NULL;
    r = source_read_cluster(store, config->source_id, &cluster, error);
    if (r != FAILURE_KEY)
        return r;

    _cleanup_error_ Error ignored = {};
    (void) backup_remove(store, config->source_id, config->name, &ignored);
    return error_set(error, r,
                     "encryption was switched on while this backup was starting without keys. Take another");
}

/* Removes what a failed attempt has stored, which would otherwise take up space until the
 * next backup. If another pod of this Job has completed the backup meanwhile, the backup stays. */
static void remove_failed_backup(const Config *config, Store *store) {
    _cleanup_catalog_ Catalog catalog = {};
    _cleanup_error_ Error ignored = {};

    if (catalog_load_backups(store, config->source_id, &catalog, &ignored) >= 0 &&
        !catalog_find(&catalog, config->name) && !catalog_find_locked(&catalog, config->name))
        (void) backup_remove(store, config->source_id, config->name, &ignored);
}

/* A dispute is best settled by a backup of a member that has no part in it. */
static void find_disputants(Snapshot *snapshot, const Catalog *catalog) {
    const Manifest *newest = catalog_newest_backup(catalog);
    const BackupFinding *fault = newest ? backup_fault(catalog, newest) : NULL;

    if (!fault || fault->verdict != VERDICT_DISPUTED)
        return;

    const Manifest *base = catalog_find(catalog, fault->base);
    snapshot->disputants[0] = newest->donor;
    snapshot->disputants[1] = base ? base->donor : NULL;
}

static int take_backup(Snapshot *snapshot, const Catalog *catalog, Manifest *manifest, Error *error) {
    const Config *config = snapshot->config;

    *manifest = (Manifest){
        .name = xstrdup(config->name),
        .source_id = xstrdup(config->source_id),
        .cluster = xstrdup(config->cluster),
        .started = clock_realtime(),
    };

    find_disputants(snapshot, catalog);
    int r = mark_started(config, snapshot->store, catalog, error);
    if (r < 0)
        return r;

    r = clone_verify_and_store(snapshot, manifest, error);
    if (r < 0)
        remove_failed_backup(config, snapshot->store);
    return r;
}

static Json *damaged_members(const Snapshot *snapshot) {
    return json_length(snapshot->damaged) > 0 ? json_ref(snapshot->damaged) : NULL;
}

int backup_verb_snapshot(const VerbRequest *request, Json **ret, Error *error) {
    const Config *config = request->config;
    _cleanup_catalog_ Catalog catalog = {};
    _cleanup_manifest_ Manifest made = {};
    _cleanup_(snapshot_done) Snapshot snapshot = {
        .config = config,
        .store = request->store,
        .recipient_data = config_path(BACKUP_SCRATCH_DIR "/recipient"),
        .data = config_path(BACKUP_SCRATCH_DIR "/data"),
        .damaged = json_new_array(),
    };

    int r = catalog_load_backups(request->store, config->source_id, &catalog, error);
    if (r < 0)
        return r;

    r = catalog_check_keys(&catalog, error);
    if (r < 0)
        return r;

    const LockedBackup *locked = catalog_find_locked(&catalog, config->name);
    if (locked)
        return error_set(error, FAILURE_KEY, "there is already a backup of this name: %s", locked->message);

    const Manifest *backup = catalog_find(&catalog, config->name);
    if (!backup) {
        r = take_backup(&snapshot, &catalog, &made, error);
        if (r < 0) {
            *ret = JSON_OBJECT({"damagedMembers", damaged_members(&snapshot)});
            return r;
        }
        backup = &made;
    }

    /* Have the archiver read the store again, so that the cluster's status shows the new backup at once. */
    json_unref(archiver_try_request(config, "POST", BACKUP_PATH_CATALOG));
    log_info("Backup %s is complete, with %" PRIu64 " bytes.", backup->name, manifest_size(backup));
    if (json_length(snapshot.damaged) > 0)
        check_remaining_members(&snapshot);

    *ret = manifest_describe(backup);
    json_set(*ret, "damagedMembers", damaged_members(&snapshot));
    return 0;
}
