/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Runs a program in a pod, as `kubectl exec` does. It blocks, so it is only for command-line tools. The user
 * needs the get and create verbs on pods/exec.
 *
 * The arguments end up in a URL and in the API server's audit log, so pass secrets through the program's
 * input instead. */

#include <signal.h>

#include "lib/base/buffer.h"
#include "lib/kube/client.h"

typedef struct KubePodExec {
    const char *namespace;
    const char *pod;
    const char *container;
    const char *const *argv;

    /* Gives the program a terminal of the same size as ours. Its standard error then arrives as standard
     * output. */
    bool terminal;

    /* Supplies the program's input: appends more to the buffer, or nothing at the end of the input. NULL if
     * the program gets no input. With from_stdin, it is called only when our own standard input is
     * readable. */
    int (*read)(Buffer *input, void *userdata, Error *error);
    bool from_stdin;

    /* Is sent ahead of what `read` supplies. May be NULL. */
    const Buffer *first_input;

    /* No input is read until the program has printed something. */
    bool output_first;

    /* Kubernetes before 1.30 cannot close the program's input. On such a server, this text is sent at the end
     * of the input instead, and should make the program exit. May be NULL. */
    const char *end_of_input;

    /* containerd never reports the exit of a program that has left much of its input unread. If a line of
     * standard error starts with this text, the program is taken to be failing: no more input is sent, and
     * after a few quiet seconds the run ends with exit status 1. May be NULL. */
    const char *fatal_error_prefix;

    /* A program that is killed prints no error, so its exit can go unnoticed in the same way. This is called
     * every 10 s while there is neither input nor output, and a negative result aborts the run. May be
     * NULL. */
    int (*stalled)(void *userdata, Error *error);

    /* The run fails with -ECANCELED soon after a signal handler has made this nonzero. May be NULL. */
    const volatile sig_atomic_t *cancelled;

    /* Receives the program's output, with fd being STDOUT_FILENO or STDERR_FILENO. A positive result
     * disconnects, and counts as exit status 0. If this is NULL, the output goes to our own standard output
     * and standard error. */
    int (*write)(int fd, const char *data, size_t size, void *userdata);
    void *userdata;
} KubePodExec;

/* Returns the program's exit status, or a negative errno if the program could not be run or the connection
 * broke. */
int kube_pod_exec_run(KubeClient *client, const KubePodExec *command, Error *error);
