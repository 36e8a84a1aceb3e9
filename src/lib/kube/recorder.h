/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Records Kubernetes Events, which `kubectl describe` shows.
 *
 * Delivery is best effort. A repeated Event only raises the count of the first. Each object may have a burst
 * of different Events, after which further ones are dropped unless they come slowly. An Event that cannot be
 * written is logged and dropped. */

#include "lib/kube/client.h"

typedef struct KubeRecorder KubeRecorder;

typedef enum KubeEventType {
    KUBE_EVENT_NORMAL,
    KUBE_EVENT_WARNING,
} KubeEventType;

/* `controller` is a qualified name, such as "example.com/mysqlopd", and `instance` tells two processes apart.
 * The recorder needs the create and patch verbs on events.events.k8s.io. Freeing it drops the Events that it
 * has not written yet. */
KubeRecorder *kube_recorder_new(KubeClient *client, const char *controller,
                                const char *instance) _returns_nonnull_;
void kube_recorder_free(KubeRecorder *recorder);
DEFINE_CLEANUP(KubeRecorder *, kube_recorder_free)

/* The Events of the next `span` are written only once that time has passed, with the times at which they
 * occurred. */
void kube_recorder_hold(KubeRecorder *recorder, usec_t span);

/* Writes an Event in the background. `regarding` is the object that it is about, needs apiVersion, kind and
 * metadata, and remains the caller's. `reason` (why) and `action` (what was being done) are CamelCase words.
 * A long note is truncated. */
void kube_recorder_emit(KubeRecorder *recorder, Json *regarding, KubeEventType type, const char *reason,
                        const char *action, const char *note);
