/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/mysqld/exit-watch.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include "lib/base/alloc.h"
#include "lib/base/error.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#ifndef PIDFD_THREAD
#define PIDFD_THREAD O_EXCL
#endif

/* InnoDB's thread that times lock waits out, as /proc names it. */
#define THREAD_NAME "ib_srv_lock_to\n"
#define THREAD_NAME_MAX 64

struct ExitWatch {
    Notifier notifier;
    sd_event_source *source;
    bool fired;
};

/* Returns a pidfd for the thread. */
static int open_thread(pid_t mysqld) {
    _cleanup_free_ char *threads = xasprintf("/proc/%d/task", (int) mysqld);

    _cleanup_(closedirp) DIR *directory = opendir(threads);
    if (!directory)
        return errno_negative();

    for (struct dirent *entry; (entry = readdir(directory));) {
        _cleanup_free_ char *path = xasprintf("%s/%s/comm", threads, entry->d_name), *name = NULL;
        uint64_t id;

        if (text_to_u64(entry->d_name, &id) < 0 || file_read(path, THREAD_NAME_MAX, &name, NULL) < 0 ||
            !streq(name, THREAD_NAME))
            continue;

        int fd = (int) syscall(SYS_pidfd_open, (pid_t) id, PIDFD_THREAD);
        return fd < 0 ? errno_negative() : fd;
    }
    return -ESRCH;
}

static int on_thread_exit(sd_event_source *source, int fd, uint32_t events, void *userdata) {
    ExitWatch *watch = userdata;

    sd_event_source_set_enabled(source, SD_EVENT_OFF);
    watch->fired = true;
    notifier_call(&watch->notifier);
    return 0;
}

ExitWatch *exit_watch_new(sd_event *event, Notifier notifier, pid_t mysqld) {
    _cleanup_free_ ExitWatch *watch = new0(ExitWatch, 1);

    _cleanup_close_ int fd = open_thread(mysqld);
    if (fd < 0 || sd_event_add_io(event, &watch->source, fd, EPOLLIN, on_thread_exit, watch) < 0)
        return NULL;

    sd_event_source_set_io_fd_own(watch->source, true);
    (void) TAKE_FD(fd);
    watch->notifier = notifier;
    return TAKE_PTR(watch);
}

void exit_watch_free(ExitWatch *watch) {
    if (!watch)
        return;

    sd_event_source_disable_unref(watch->source);
    free(watch);
}

bool exit_watch_has_fired(const ExitWatch *watch) {
    return watch && watch->fired;
}
