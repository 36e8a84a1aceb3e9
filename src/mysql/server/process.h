/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Starting MySQL's programs, and reading why they failed. */

#include <sys/types.h>

#include "lib/base/error.h"

/* Looks argv[0] up in PATH. The child gets a process group of its own, so that a signal meant for the agent
 * never stops mysqld cleanly behind its back. */
int process_spawn(const char *const *argv, int stdout_fd, int stderr_fd, pid_t *ret, Error *error);

/* The same, with the library in LD_PRELOAD, and one descriptor for both kinds of output. */
int process_spawn_preloaded(const char *const *argv, const char *library, int output_fd, pid_t *ret,
                            Error *error);

/* The loader carries on without a library that it cannot preload, so this looks at the running process. It
 * may block. */
int process_check_preloaded(pid_t pid, const char *library, Error *error);

/* Blocks until it has ended. Its standard error goes to ours afterwards. Returns the wait status, with the
 * first error that it has logged or NULL. */
int process_wait(const char *const *argv, int stdout_fd, char **ret_cause, Error *error);

/* The same, and fails unless it succeeds. */
int process_run(const char *const *argv, int stdout_fd, Error *error);

/* Such as "was killed by signal 9", from a wait status. */
char *process_describe_exit(int status);

/* The message of an [ERROR] line of mysqld's log, or NULL for any other line. */
const char *process_find_error(const char *line);
