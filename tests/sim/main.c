/* SPDX-License-Identifier: Apache-2.0 */
/* The simulator's command line. world.h describes the simulator, and docs/development.md its usage. */

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>

#include "coverage.h"
#include "world.h"

/* Enough for every kind of event to happen, and quick under the sanitizers. */
#define SCHEDULES_DEFAULT 2000

typedef struct Options {
    uint64_t seed, schedules;
    bool keep_going;
} Options;

static bool options_parse(int argc, char **argv, Options *options) {
    static const struct option known[] = {
        {"seed", required_argument, NULL, 's'},
        {"schedules", required_argument, NULL, 'n'},
        {"keep-going", no_argument, NULL, 'k'},
        {"trace", no_argument, NULL, 't'},
        {},
    };

    for (int c; (c = getopt_long(argc, argv, "", known, NULL)) >= 0;) {
        uint64_t *number = c == 's' ? &options->seed : c == 'n' ? &options->schedules : NULL;

        if (c == '?' || (number && (text_to_u64(optarg, number) < 0 || *number == 0)))
            return false;
        options->keep_going |= c == 'k';
        tracing |= c == 't';
    }

    if (options->schedules == 0)
        options->schedules = options->seed > 0 ? 1 : SCHEDULES_DEFAULT;
    options->seed = MAX(options->seed, 1U);
    return optind == argc;
}

int main(int argc, char **argv) {
    Options options = {};
    uint64_t run = 0, failed = 0;

    if (!options_parse(argc, argv, &options)) {
        fprintf(stderr, "Usage: %s [--seed FIRST] [--schedules COUNT] [--keep-going] [--trace]\n", argv[0]);
        return 2;
    }

    for (; run < options.schedules && (failed == 0 || options.keep_going); run++) {
        _cleanup_free_ char *failure = schedule_run(options.seed + run);

        if (failure) {
            failed++;
            printf("seed %" PRIu64 ": %s\n", options.seed + run, failure);
            fflush(stdout);
        }
    }

    if (failed > 0) {
        printf("%" PRIu64 " of %" PRIu64 " schedules failed. To replay one: %s --seed SEED --trace\n", failed,
               run, argv[0]);
        return EXIT_FAILURE;
    }
    if (run >= SCHEDULES_DEFAULT && !coverage_print()) {
        puts("Something never happened, so these schedules prove too little.");
        return EXIT_FAILURE;
    }
    printf("%" PRIu64 " schedules kept the promises.\n", run);
    return EXIT_SUCCESS;
}
