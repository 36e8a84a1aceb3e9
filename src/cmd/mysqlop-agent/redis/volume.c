/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/redis/volume.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "cmd/mysqlop-agent/redis/nodes-conf.h"
#include "lib/base/alloc.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define SAVE_DIRECTORY "damaged"
#define SNAPSHOT_FILE "dump.rdb"

/* A damaged file is saved whole only if the free space is this many times its size, since the server needs
 * room too. Otherwise only the tail that is cut off is saved. */
#define ROOM_FACTOR 3

/* Nobody knows how much a missing file held, so it counts as a larger loss than any damaged tail. */
#define MISSING_FILE_SIZE ((uint64_t) UINT32_MAX)

struct RedisVolume {
    char *directory;
    char *aof_directory;
    char *save_directory; /* set by the repair */
    Aof aof;
    NodesConf nodes;
    RedisDamage *damage;
};

void redis_volume_free(RedisVolume *volume) {
    if (!volume)
        return;

    free(volume->directory);
    free(volume->aof_directory);
    free(volume->save_directory);
    aof_done(&volume->aof);
    nodes_conf_done(&volume->nodes);
    redis_damage_free(volume->damage);
    free(volume);
}

static void damage_describe(RedisVolume *volume) {
    _cleanup_strv_ char **findings = NULL;
    const Aof *aof = &volume->aof;
    uint64_t dropped = 0;

    if (volume->nodes.damaged)
        strv_append(&findings, volume->nodes.node_id ? NODES_FILE " has lines that cannot be read"
                                                     : NODES_FILE " has lost the member's own line");
    if (!volume->nodes.exists && aof->n_files > 0)
        strv_append(&findings, NODES_FILE " is missing");
    if (aof->new_manifest)
        strv_append(&findings, AOF_MANIFEST " does not list the files");
    if (aof->unreadable)
        strv_append(&findings, aof->unreadable);

    ARRAY_FOREACH (file, aof->files, aof->unreadable ? 0 : aof->n_files) {
        uint64_t tail = file->size - file->good_size;

        if (file->missing)
            strv_take(&findings, xasprintf("%s is missing", file->name));
        if (tail > 0)
            strv_take(&findings,
                      xasprintf("%s has %" PRIu64 " bytes from offset %" PRIu64 " on that cannot be read",
                                file->name, tail, file->good_size));
        dropped += file->missing ? MISSING_FILE_SIZE : tail;
    }
    if (!findings)
        return;

    volume->damage = new0(RedisDamage, 1);
    *volume->damage = (RedisDamage){
        .message = strv_join(findings, ", and "),
        .node_id = xstrdup(volume->nodes.node_id),
        .dropped = dropped,
        .unreadable = aof->unreadable,
    };
}

int redis_volume_inspect(const char *directory, AofSnapshotCheck check, const void *userdata,
                         RedisVolume **ret, Error *error) {
    _cleanup_(redis_volume_freep) RedisVolume *volume = new0(RedisVolume, 1);
    _cleanup_free_ char *nodes_path = xasprintf("%s/" NODES_FILE, directory);

    volume->directory = xstrdup(directory);
    volume->aof_directory = xasprintf("%s/" AOF_DIRECTORY, directory);

    int r = nodes_conf_inspect(nodes_path, &volume->nodes, error);
    if (r < 0)
        return r;
    r = aof_inspect(volume->aof_directory, check, userdata, &volume->aof, error);
    if (r < 0)
        return r;

    damage_describe(volume);
    *ret = TAKE_PTR(volume);
    return 0;
}

const RedisDamage *redis_volume_damage(const RedisVolume *volume) {
    return volume->damage;
}

bool redis_volume_needs_decision(const RedisVolume *volume) {
    if (!volume->damage)
        return false;
    if (!volume->nodes.node_id)
        return true;

    /* A replica copies its master again, and a master without slots has no keys to lose. */
    if (!volume->nodes.is_master)
        return false;
    return volume->aof.unreadable || (volume->damage->dropped > 0 && volume->nodes.may_have_replica);
}

static int save_directory_make(RedisVolume *volume, Error *error) {
    _cleanup_free_ char *parent = xasprintf("%s/" SAVE_DIRECTORY, volume->directory);
    _cleanup_free_ char *time = timestamp_format(clock_realtime(), true);

    volume->save_directory = xasprintf("%s/%s", parent, time);
    if ((mkdir(parent, 0750) < 0 && errno != EEXIST) || mkdir(volume->save_directory, 0750) < 0)
        return error_wrap(error, errno_negative(), "cannot make %s", volume->save_directory);

    int r = path_sync(parent);
    return r < 0 ? error_wrap(error, r, "cannot sync %s", parent) : 0;
}

/* A file that does not exist is no error. */
static int save_by_moving(const RedisVolume *volume, const char *name, Error *error) {
    _cleanup_free_ char *from = xasprintf("%s/%s", volume->directory, name);
    _cleanup_free_ char *to = xasprintf("%s/%s", volume->save_directory, name);

    if (rename(from, to) < 0 && errno != ENOENT)
        return error_wrap(error, errno_negative(), "cannot move %s to %s", from, to);

    int r = path_sync(volume->directory);
    return r < 0 ? error_wrap(error, r, "cannot sync %s", volume->directory) : 0;
}

static int copy_range(int from, uint64_t offset, uint64_t size, const char *path, Error *error) {
    _cleanup_close_ int to = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0640);
    if (to < 0)
        return error_wrap(error, errno_negative(), "cannot make %s", path);

    int r = fd_copy(from, offset, size, to);
    if (r < 0) {
        unlink(path);
        return error_wrap(error, r, "cannot write %s", path);
    }
    if (fsync(to) < 0)
        return error_wrap(error, errno_negative(), "cannot sync %s", path);

    r = path_sync_parent(path);
    return r < 0 ? error_wrap(error, r, "cannot sync the directory of %s", path) : 0;
}

static int replace_file(const RedisVolume *volume, const char *directory, const char *name, const char *text,
                        Error *error) {
    _cleanup_free_ char *path = xasprintf("%s/%s", directory, name);
    _cleanup_free_ char *saved = xasprintf("%s/%s", volume->save_directory, name);
    _cleanup_close_ int from = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;

    if (from < 0 && errno != ENOENT)
        return error_wrap(error, errno_negative(), "cannot open %s", path);
    if (from >= 0) {
        if (fstat(from, &status) < 0)
            return error_wrap(error, errno_negative(), "cannot read %s", path);

        int r = copy_range(from, 0, (uint64_t) status.st_size, saved, error);
        if (r < 0)
            return r;
    }

    int r = file_write_atomic(path, text, strlen(text), 0644);
    return r < 0 ? error_wrap(error, r, "cannot write %s", path) : 0;
}

static int trim_file(const RedisVolume *volume, const AofFile *file, Error *error) {
    _cleanup_free_ char *path = xasprintf("%s/%s", volume->aof_directory, file->name);
    _cleanup_close_ int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    struct statvfs space;

    if (fd < 0 || fstatvfs(fd, &space) < 0)
        return error_wrap(error, errno_negative(), "cannot open %s", path);
    if (file->missing) /* O_CREAT has put an empty file in its place */
        return 0;

    bool whole = (uint64_t) space.f_bavail * space.f_frsize / ROOM_FACTOR >= file->size;
    uint64_t start = whole ? 0 : file->good_size;
    _cleanup_free_ char *saved =
        xasprintf("%s/%s%s", volume->save_directory, file->name, whole ? "" : ".tail");

    int r = copy_range(fd, start, file->size - start, saved, error);
    if (r < 0)
        return r;
    if (ftruncate(fd, (off_t) file->good_size) < 0 || fsync(fd) < 0)
        return error_wrap(error, errno_negative(), "cannot trim %s", path);
    return 0;
}

/* The files after a trimmed one stay: their writes are newer, and there may be no other copy of them. */
static int repair_data(const RedisVolume *volume, bool discard, Error *error) {
    const Aof *aof = &volume->aof;

    /* Some servers load dump.rdb if there are no append-only files, and that snapshot may be of any age. */
    if (discard || aof->unreadable) {
        int r = save_by_moving(volume, SNAPSHOT_FILE, error);
        if (r < 0)
            return r;
        return save_by_moving(volume, AOF_DIRECTORY, error);
    }

    ARRAY_FOREACH (file, aof->files, aof->n_files) {
        if (!file->missing && file->good_size == file->size)
            continue;

        int r = trim_file(volume, file, error);
        if (r < 0)
            return r;
    }

    if (!aof->new_manifest)
        return 0;
    return replace_file(volume, volume->aof_directory, AOF_MANIFEST, aof->new_manifest, error);
}

/* A decision that is neither of the two keywords is the line that nodes.conf is to consist of. */
static int repair_nodes(const RedisVolume *volume, const char *decision, Error *error) {
    bool keep = streq(decision, REDIS_RECOVERY_KEEP);

    if (streq(decision, REDIS_RECOVERY_DISCARD) || (keep && !volume->nodes.node_id))
        return save_by_moving(volume, NODES_FILE, error);
    if (keep && !volume->nodes.damaged)
        return 0;
    return replace_file(volume, volume->directory, NODES_FILE, keep ? volume->nodes.good_lines : decision,
                        error);
}

int redis_volume_repair(RedisVolume *volume, const char *decision, Error *error) {
    int r = save_directory_make(volume, error);
    if (r < 0)
        return r;
    r = repair_data(volume, streq(decision, REDIS_RECOVERY_DISCARD), error);
    if (r < 0)
        return r;
    r = repair_nodes(volume, decision, error);
    if (r < 0)
        return r;

    char *message =
        xasprintf("%s. The files are kept in %s", volume->damage->message, volume->save_directory);
    free(volume->damage->message);
    volume->damage->message = message;
    return 0;
}
