/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Reads a container's log line by line, as `kubectl logs` does. It is only for command-line tools, because
 * kube_pod_log_open() may run the event loop while it waits for credentials. */

#include "lib/kube/client.h"

typedef struct KubePodLog KubePodLog;

/* The strings need to be valid only during kube_pod_log_open(). */
typedef struct KubePodLogOptions {
    const char *namespace;
    const char *pod;
    const char *container;
    bool follow;
    bool previous;  /* the log of the container's previous run */
    int64_t lines;  /* only this many of the last lines; negative for all */
    usec_t since;   /* on the real-time clock, truncated to seconds; 0 for no limit */
    usec_t timeout; /* for the whole request; 0 is none */

    /* Receives each line without its timestamp, which is passed as `time`. */
    void (*on_line)(usec_t time, const char *text, void *userdata);

    /* Called once, after the last line. The result has the same meaning as in a KubeResponse. */
    void (*on_done)(int result, const char *message, void *userdata);
    void *userdata;
} KubePodLogOptions;

/* The caller frees the result, even after on_done. Freeing it earlier cancels the request. */
int kube_pod_log_open(KubeClient *client, const KubePodLogOptions *options, KubePodLog **ret, Error *error);
void kube_pod_log_free(KubePodLog *log);
