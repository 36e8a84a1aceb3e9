/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Runs a program in a pod, as kubectl exec does. It blocks, so it is for command-line tools. The caller needs
 * get and create on pods/exec. The arguments go into a URL and the audit log, so a secret belongs in the
 * input.
 */

#include "lib/base/buffer.h"
#include "lib/kube/client.h"

typedef struct KubeCommand {
    const char *namespace;
    const char *pod;
    const char *container;
    const char *const *argv;

    /* Gives it a terminal, with the size of ours. Its standard error then comes as its output. */
    bool terminal;

    /* Appends more input, or nothing at its end. NULL for a program that gets none. With from_stdin it is
     * called only once our standard input is readable. */
    int (*read)(Buffer *input, void *userdata, Error *error);
    bool from_stdin;

    /* Kubernetes before 1.30 cannot close the input. There, this is sent at its end instead. May be NULL. */
    const char *farewell;

    /* containerd never reports the end of a program that has left much of its input unread. A line of
     * standard error that starts with these says that it is about to fail. May be NULL. */
    const char *last_words;

    /* One that is killed has no last words. This is called every so often while nothing goes in or comes out,
     * and a negative result gives up. May be NULL. */
    int (*stalled)(void *userdata, Error *error);

    /* fd is STDOUT_FILENO or STDERR_FILENO. A positive result hangs up, and counts as the exit status 0. NULL
     * passes both on to our own. */
    int (*write)(int fd, const char *data, size_t size, void *userdata);
    void *userdata;
} KubeCommand;

/* Returns the program's exit status. */
int kube_command_run(KubeClient *client, const KubeCommand *command, Error *error);
