/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* How a part of a program tells its owner that something has changed. The call carries no data: the owner
 * asks its parts for their news. It may call into any part before it returns, the calling one included, so a
 * part notifies only from an event handler, and with its own state in order. */

typedef struct Notifier {
    void (*changed)(void *userdata);
    void *userdata;
} Notifier;

static inline void notifier_call(const Notifier *notifier) {
    notifier->changed(notifier->userdata);
}
