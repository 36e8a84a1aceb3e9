/* SPDX-License-Identifier: Apache-2.0 */
#include <sys/resource.h>

#include "cmd/mysqlopd/daemon.h"
#include "lib/base/log.h"

#define EXIT_USAGE 2

/* Each member takes a connection or two, and nothing here uses select(). */
static void raise_file_limit(void) {
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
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

    if (options.help)
        options_print_help(stdout);
    else if (options.version)
        puts("mysqlopd " PACKAGE_VERSION);
    else if (!options.check) {
        raise_file_limit();
        r = log_start_queue();
        if (r >= 0)
            r = daemon_run(&options, &error);
    }

    if (r < 0)
        log_error("%s", error_message(&error, r));
    if (r == -EINVAL)
        return EXIT_USAGE;
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
