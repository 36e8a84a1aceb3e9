/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/volume/volume.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/quantity.h"
#include "lib/base/random.h"
#include "lib/base/text.h"
#include "lib/uuid.h"
#include "mysql/server/paths.h"
#include "protocol/backup.h"

#define FULL_BELOW (8 * MIB)

/* A file of this size is deleted when the disk is full, so that a record can still be stored. */
#define RESERVE_SIZE (1 * MIB)

static int read_state(PersistentState *stored, DesiredState *desired, Error *error) {
    _cleanup_free_ char *text = NULL;
    _cleanup_json_ Json *json = NULL;
    size_t size;

    int r = file_read(PATH_STATE, AGENT_MESSAGE_MAX, &text, &size);
    if (r < 0)
        return r;

    r = json_parse(text, size, &json, error);
    if (r < 0)
        return r;

    r = persistent_state_from_json(json, stored, error);
    if (r < 0)
        return r;

    if (!json_get(json, "orders"))
        return 0;
    return desired_state_from_json(json_get(json, "orders"), desired, error);
}

static bool directory_is_empty(const char *path) {
    _cleanup_(closedirp) DIR *directory = opendir(path);
    if (!directory)
        return errno == ENOENT;

    for (const struct dirent *entry; (entry = readdir(directory));)
        if (!streq(entry->d_name, ".") && !streq(entry->d_name, ".."))
            return false;
    return true;
}

/* An agent writes state.json before it creates any data. So data without that file is somebody else's. */
static int create_state(PersistentState *stored, const DesiredState *desired, Error *error) {
    if (!directory_is_empty(PATH_DATA) || path_exists(AGENT_VOLUME_DIR "/ibdata1"))
        return error_set(error, -EEXIST,
                         "the volume holds MySQL data without " PATH_STATE ", which is left alone");

    _cleanup_free_ char *id = random_hex(VOLUME_ID_SIZE / 2);
    memcpy(stored->volume, id, VOLUME_ID_SIZE);
    uuid_random(stored->uuid);

    int r = volume_store(stored, desired, error);
    if (r < 0)
        return r;
    return path_sync(AGENT_VOLUME_DIR);
}

static int resume_state(PersistentState *stored, DesiredState *desired, Error *error) {
    int r = read_state(stored, desired, error);
    if (r < 0)
        return error_wrap(error, r, "cannot read " PATH_STATE);

    persistent_state_after_restart(stored);
    if (stored->data == DATA_NONE || stored->data == DATA_SWAPPING || !directory_is_empty(PATH_DATA))
        return 0;

    log_warning("The data directory is gone.");
    stored->data = DATA_NONE;
    stored->has_acked_writes = stored->exposed = false;
    stored->opened = 0;
    uuid_random(stored->uuid);
    return volume_store(stored, desired, error);
}

int volume_open(PersistentState *ret_stored, DesiredState *ret_desired, int *ret_lock, Error *error) {
    _cleanup_persistent_state_ PersistentState stored = {};
    _cleanup_desired_state_ DesiredState desired = {.failover_timeout = FAILOVER_TIMEOUT_DEFAULT_USEC};

    if (mkdir(PATH_AGENT, 0750) < 0 && errno != EEXIST)
        return error_wrap(error, errno_negative(), "cannot create " PATH_AGENT);

    /* A pod that was deleted by force may still be running. */
    _cleanup_close_ int lock = open(PATH_AGENT "/lock", O_RDWR | O_CREAT | O_CLOEXEC, 0640);
    if (lock < 0)
        return error_wrap(error, errno_negative(), "cannot open " PATH_AGENT "/lock");
    if (flock(lock, LOCK_EX | LOCK_NB) < 0)
        return error_wrap(error, errno_negative(), "another pod still uses the volume");

    int r = path_exists(PATH_STATE) ? resume_state(&stored, &desired, error)
                                    : create_state(&stored, &desired, error);
    if (r < 0)
        return r;

    if (stored.data == DATA_NONE)
        stored.filled = volume_has_restored();

    /* mysqld needs its temporary directory even just to validate its settings or to initialise. */
    r = volume_clear_temp(error);
    if (r < 0)
        return r;

    *ret_stored = TAKE_STRUCT(stored);
    *ret_desired = TAKE_STRUCT(desired);
    *ret_lock = TAKE_FD(lock);
    return 0;
}

int volume_store(const PersistentState *stored, const DesiredState *desired, Error *error) {
    _cleanup_json_ Json *json = persistent_state_to_json(stored);

    json_set(json, "orders", desired_state_to_json(desired));
    _cleanup_free_ char *text = json_format_pretty(json);

    int r = file_write_atomic(PATH_STATE, text, strlen(text), 0640);
    if ((r == -ENOSPC || r == -EDQUOT) && unlink(PATH_RESERVE) == 0)
        r = file_write_atomic(PATH_STATE, text, strlen(text), 0640);
    if (r < 0)
        return error_wrap(error, r == -ENOENT ? -ESTALE : r, "cannot write " PATH_STATE);
    return 0;
}

int volume_check_data(Error *error) {
    if (!path_exists(PATH_STATE) || directory_is_empty(PATH_DATA))
        return error_set(error, -ESTALE, "the volume has been emptied");
    return 0;
}

/* The directory itself stays, since a full disk may have no room for a new one. */
int volume_clear_temp(Error *error) {
    if (mkdir(PATH_TEMP, 0750) < 0 && errno != EEXIST)
        return error_wrap(error, errno_negative(), "cannot create " PATH_TEMP);

    _cleanup_(closedirp) DIR *directory = opendir(PATH_TEMP);
    if (!directory)
        return error_wrap(error, errno_negative(), "cannot open " PATH_TEMP);

    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (streq(entry->d_name, ".") || streq(entry->d_name, ".."))
            continue;

        _cleanup_free_ char *path = xasprintf(PATH_TEMP "/%s", entry->d_name);
        int r = tree_remove(path);
        if (r < 0)
            return error_wrap(error, r, "cannot empty " PATH_TEMP);
    }
    return 0;
}

int volume_adopt_clone(void) {
    if (path_exists(PATH_CLONE)) {
        if (rename(PATH_DATA, PATH_DISCARDED) < 0 && errno != ENOENT)
            return errno_negative();
        if (rename(PATH_CLONE, PATH_DATA) < 0)
            return errno_negative();
    }

    int r = path_sync(AGENT_VOLUME_DIR);
    if (r < 0)
        return r;
    return tree_remove(PATH_DISCARDED);
}

int volume_discard_clone(void) {
    return tree_remove(PATH_CLONE);
}

bool volume_has_restored(void) {
    return path_exists(BACKUP_RESTORED_RESULT);
}

int volume_adopt_restored(Error *error) {
    if (path_exists(BACKUP_RESTORED_DATA) && rename(BACKUP_RESTORED_DATA, PATH_DATA) < 0)
        return error_wrap(error, errno_negative(), "cannot move " BACKUP_RESTORED_DATA " into place");

    log_info("Starting with restored data.");
    return path_sync(AGENT_VOLUME_DIR);
}

int volume_forget_restored(void) {
    if (!path_exists(BACKUP_RESTORED_DIR))
        return 0;

    int r = tree_remove(BACKUP_RESTORED_DIR);
    if (r < 0)
        return r;
    return path_sync(AGENT_VOLUME_DIR);
}

static int write_reserve(void) {
    _cleanup_close_ int fd = open(PATH_RESERVE, O_WRONLY | O_CREAT | O_CLOEXEC, 0640);
    if (fd < 0)
        return errno_negative();

    int r = -posix_fallocate(fd, 0, (off_t) RESERVE_SIZE);
    if (r < 0)
        return r;

    r = fd_write_all(fd, "\n", 1);
    if (r < 0)
        return r;

    return fdatasync(fd) < 0 ? errno_negative() : 0;
}

int volume_examine(bool test_write) {
    struct statvfs st;

    if (statvfs(AGENT_VOLUME_DIR, &st) < 0)
        return errno_negative();
    if ((uint64_t) st.f_bavail * st.f_frsize < FULL_BELOW)
        return true;

    int r = test_write || !path_exists(PATH_RESERVE) ? write_reserve() : 0;
    if (r == -ENOSPC || r == -EDQUOT)
        return true;
    return r == -ENOENT ? -ESTALE : r;
}
