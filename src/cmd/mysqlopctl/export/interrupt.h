/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Puts off the signals that would end mysqlopctl, so that it can first delete what it has created. A second
 * SIGINT, SIGTERM or SIGHUP ends it at once. */

#include <signal.h>

/* The number of the first signal that has arrived, or 0. A system call that it interrupts is not restarted.
 */
const volatile sig_atomic_t *interrupt_defer(void);

/* If a signal has arrived, ends the program as that signal would have. */
void interrupt_deliver(void);
