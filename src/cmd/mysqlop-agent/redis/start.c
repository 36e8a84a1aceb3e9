/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/redis/start.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "cmd/mysqlop-agent/redis/placeholder.h"
#include "cmd/mysqlop-agent/redis/volume.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "protocol/redis.h"

/* The first process of a container ignores a signal for which it has no handler. */
static void on_stop(int number) {
    _exit(EXIT_SUCCESS);
}

/* The server binary of Redis or Valkey acts as redis-check-rdb when it is run under that name. Its output is
 * discarded, since it can quote keys. If the check cannot be run, the snapshot is taken to be intact. */
static bool server_can_load(const char *path, const void *server) {
    posix_spawn_file_actions_t actions;
    int status = 0;
    pid_t pid;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    int r =
        posix_spawnp(&pid, server, &actions, NULL, (char *const *) STRV("redis-check-rdb", path), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (r != 0 || waitpid(pid, &status, 0) < 0)
        return true;

    /* A SIGKILL comes from the kernel's OOM killer, and says nothing about the snapshot. */
    return status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static int recover(RedisVolume *volume, char *const *command, Error *error) {
    const RedisDamage *damage = redis_volume_damage(volume);
    _cleanup_free_ char *decision = NULL;

    if (redis_volume_needs_decision(volume)) {
        log_warning("The volume is damaged: %s. Waiting for mysqlopd to look for another copy of the keys.",
                    damage->message);

        int r = redis_placeholder_wait_for_decision(command[0], command + 2, damage, &decision, error);
        if (r < 0)
            return r;
    }

    int r = redis_volume_repair(volume, decision ?: REDIS_RECOVERY_KEEP, error);
    if (r < 0)
        return error_wrap(error, r, "cannot repair the volume, where %s", damage->message);

    log_warning("Starting without the damaged part of the volume: %s.", damage->message);
    return 0;
}

int redis_start(char *const *command, Error *error) {
    _cleanup_(redis_volume_freep) RedisVolume *volume = NULL;
    _cleanup_strv_ char **words = NULL;

    signal(SIGTERM, on_stop);

    int r = redis_volume_inspect(REDIS_DATA_DIR, server_can_load, command[0], &volume, error);
    if (r < 0)
        return r;

    STRV_FOREACH (word, command)
        strv_append(&words, *word);

    if (redis_volume_damage(volume)) {
        r = recover(volume, command, error);
        if (r < 0)
            return r;

        /* The daemon finds the damage report in the name of this disabled account. */
        strv_append(&words, "--user");
        strv_take(&words, redis_damage_format(redis_volume_damage(volume)));
        strv_append(&words, "off");
    }

    execvp(command[0], words);
    return error_wrap(error, errno_negative(), "cannot run %s", command[0]);
}
