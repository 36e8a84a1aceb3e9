/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Signals as events of a program's main loop. */

#include <systemd/sd-event.h>

/* Blocks the signal for good, and has the loop handle it for as long as that exists. A NULL handler ends the
 * loop. Call this before any thread is started, since a thread inherits its mask. */
int signal_watch(sd_event *event, int number, sd_event_signal_handler_t handler, void *userdata);
