/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/signals.h"

#include <signal.h>

int signal_watch(sd_event *event, int number, sd_event_signal_handler_t handler, void *userdata) {
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, number);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return sd_event_add_signal(event, NULL, number, handler, userdata);
}
