/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A container's log, line by line. It is for command-line tools: starting one may run the loop. */

#include "lib/kube/client.h"

typedef struct KubeLog KubeLog;

/* The strings are only read at once. */
typedef struct KubeLogOptions {
    const char *namespace;
    const char *pod;
    const char *container;
    bool follow;
    bool previous;  /* of the container's last run */
    int64_t lines;  /* the last so many; negative for all */
    usec_t since;   /* a time of day, of which the server takes only the seconds; 0 for none */
    usec_t timeout; /* for all of it; 0 is none */

    void (*on_line)(usec_t time, const char *text, void *userdata);

    /* Once, and last. The result is as a KubeResponse's. */
    void (*on_done)(int result, const char *message, void *userdata);
    void *userdata;
} KubeLogOptions;

int kube_log_open(KubeClient *client, const KubeLogOptions *options, KubeLog **ret, Error *error);
void kube_log_free(KubeLog *log);
