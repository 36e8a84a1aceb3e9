/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The exit statuses, which scripts rely on. A verb returns one of them, or a negative errno with the cause in
 * its Error. main() prints that cause, and maps -EUSAGE to EXIT_USAGE, -ENOENT and -ENXIO to EXIT_NOT_FOUND,
 * and any other errno to EXIT_FAILED. */

#include <errno.h>

typedef enum ExitStatus {
    EXIT_FINE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_NOT_HEALTHY = 3,
    EXIT_NOT_FOUND = 4,
} ExitStatus;

/* The errno that stands for a mistake on the command line. No call that mysqlopctl makes returns EDOM. */
#define EUSAGE EDOM
