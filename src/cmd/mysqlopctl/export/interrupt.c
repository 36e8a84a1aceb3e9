/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/export/interrupt.h"

#include "lib/base/macro.h"

static volatile sig_atomic_t arrived;

static void on_signal(int number) {
    if (arrived == 0)
        arrived = number;
}

const volatile sig_atomic_t *interrupt_defer(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};

    ARRAY_FOREACH (number, numbers, ELEMENTSOF(numbers)) {
        struct sigaction before;

        if (sigaction(*number, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            (void) sigaction(*number, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESETHAND},
                             NULL);
    }

    /* A closed pipe then shows as an error of write(). */
    (void) signal(SIGPIPE, SIG_IGN);
    return &arrived;
}

void interrupt_deliver(void) {
    if (arrived != 0)
        (void) raise(arrived);
}
