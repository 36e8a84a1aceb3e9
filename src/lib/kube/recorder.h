/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Events, for `kubectl describe`. They are best effort: a repeat raises the count of the first, an object
 * that has had a burst of them is slowed down, and one that cannot be written is logged and dropped. */

#include "lib/kube/client.h"

typedef struct KubeRecorder KubeRecorder;

typedef enum KubeEventType {
    KUBE_EVENT_NORMAL,
    KUBE_EVENT_WARNING,
} KubeEventType;

/* controller is a qualified name, such as "example.com/mysqlopd". instance tells two processes apart. Needs
 * create and patch on events.events.k8s.io. */
KubeRecorder *kube_recorder_new(KubeClient *client, const char *controller,
                                const char *instance) _returns_nonnull_;
void kube_recorder_free(KubeRecorder *recorder);
DEFINE_CLEANUP(KubeRecorder *, kube_recorder_free)

/* regarding needs apiVersion, kind and metadata, and stays the caller's. reason (why) and action (what was
 * being done) are CamelCase words. A long note is cut. */
void kube_recorder_emit(KubeRecorder *recorder, Json *regarding, KubeEventType type, const char *reason,
                        const char *action, const char *note);
