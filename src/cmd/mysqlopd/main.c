/* SPDX-License-Identifier: Apache-2.0 */
#include <sys/resource.h>

#include "cmd/mysqlopd/daemon.h"
#include "lib/base/log.h"

#define EXIT_USAGE 2

/* The daemon keeps one or two connections to every database pod. A high limit is safe, since nothing here
 * uses select(). */
static void raise_file_limit(void) {
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static int run(Options *options, Error *error) {
    raise_file_limit();

    int r = log_start_queue();
    if (r < 0)
        return r;

    return daemon_run(options, error);
}

int main(int argc, char **argv) {
    _cleanup_(options_done) Options options = {};
    _cleanup_error_ Error error = {};

    log_set_target((LogTarget) log_target_from_string("auto"));
    int r = options_load(argc, argv, &options, &error);
    if (r < 0) {
        log_error("%s. See mysqlopd --help.", error_message(&error, r));
        return EXIT_USAGE;
    }

    if (options.help) {
        options_print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (options.version) {
        puts("mysqlopd " PACKAGE_VERSION);
        return EXIT_SUCCESS;
    }
    if (options.check)
        return EXIT_SUCCESS;

    r = run(&options, &error);
    if (r < 0) {
        log_error("%s", error_message(&error, r));
        return r == -EINVAL ? EXIT_USAGE : EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
