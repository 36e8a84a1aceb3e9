/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Starts mysqld and MySQL's other programs as child processes, and finds in their output why they failed. */

#include <sys/types.h>

#include "lib/base/error.h"

/* Starts argv[0], which is looked up in PATH. The child gets a process group of its own, so that a signal to
 * the agent's group never shuts mysqld down without the agent's knowledge. */
int process_spawn(const char *const *argv, int stdout_fd, int stderr_fd, pid_t *ret, Error *error);

/* The same, with the library in LD_PRELOAD, and one descriptor for both kinds of output. */
int process_spawn_preloaded(const char *const *argv, const char *library, int output_fd, pid_t *ret,
                            Error *error);

/* Checks that the running process has loaded the library, since the loader only warns about one that it
 * cannot preload. This may block. */
int process_check_preloaded(pid_t pid, const char *library, Error *error);

/* Runs the program and waits for it to end, and then copies its standard error to the caller's log. Returns
 * the wait status. *ret_cause is the first [ERROR] message that it has logged, or NULL. */
int process_wait(const char *const *argv, int stdout_fd, char **ret_cause, Error *error);

/* The same, but returns an error unless the program exits with status 0. */
int process_run(const char *const *argv, int stdout_fd, Error *error);

/* Such as "was killed by signal 9", from a wait status. */
char *process_describe_exit(int status);

/* The message of an [ERROR] line of mysqld's log, or NULL for any other line. */
const char *process_find_error(const char *line);
