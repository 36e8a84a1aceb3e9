/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Notices that mysqld is dying before the kernel says that it has exited.
 *
 * When a process is killed, its last thread frees all its memory before any socket is closed and before the
 * parent gets SIGCHLD. That takes the longer the more memory there is, and a failover could have begun
 * meanwhile. The other threads end at once. So this part watches one thread that lives for as long as InnoDB
 * does.
 *
 * It is only a head start. It does nothing on a kernel before 6.9, which cannot watch a thread, or if that
 * thread happens to be the last. Nothing may take mysqld for gone until the supervisor has reaped it. */

#include <sys/types.h>

#include "lib/base/clock.h"
#include "lib/base/notifier.h"

typedef struct ExitWatch ExitWatch;

/* For a mysqld that is running. Returns NULL if it cannot be watched. */
ExitWatch *exit_watch_new(sd_event *event, Notifier notifier, pid_t mysqld);
void exit_watch_free(ExitWatch *watch);

/* False for NULL. */
bool exit_watch_has_fired(const ExitWatch *watch);
