/* SPDX-License-Identifier: Apache-2.0 */
#include <getopt.h>
#include <openssl/crypto.h>
#include <stdio.h>

#include "cmd/mysqlop-router/router.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "protocol/router.h"

#define EXIT_USAGE 2

static const struct option long_options[] = {
    {"ca-file", required_argument, NULL, 'c'},
    {"state-dir", required_argument, NULL, 's'},
    {"version", no_argument, NULL, 'v'},
    {"help", no_argument, NULL, 'h'},
    {},
};

static void usage(FILE *stream) {
    fputs("Usage: mysqlop-router [--ca-file FILE] [--state-dir DIRECTORY] | --version\n\n"
          "Forwards connections to the members of the MySQLCluster whose headless Service\n"
          "$" ROUTER_ENV_MEMBERS " names.\n",
          stream);
}

#ifdef __SANITIZE_ADDRESS__
/* The sanitizer would otherwise fill 256 MiB with freed blocks, whatever the pod's memory limit. */
const char *__asan_default_options(void);
const char *__asan_default_options(void) {
    return "quarantine_size_mb=8";
}
#endif

int main(int argc, char **argv) {
    MembersOptions options = {getenv(ROUTER_ENV_MEMBERS), ROUTER_CA_FILE, ROUTER_STATE_DIR};
    _cleanup_error_ Error error = {};

    for (int option; (option = getopt_long(argc, argv, "", long_options, NULL)) >= 0;) {
        switch (option) {
        case 'c':
            options.ca_file = optarg;
            break;
        case 's':
            options.state_directory = optarg;
            break;
        case 'v':
            puts("mysqlop-router " PACKAGE_VERSION);
            return EXIT_SUCCESS;
        case 'h':
            usage(stdout);
            return EXIT_SUCCESS;
        default:
            usage(stderr);
            return EXIT_USAGE;
        }
    }

    if (optind < argc || isempty(options.name)) {
        usage(stderr);
        return EXIT_USAGE;
    }

    OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL);

    int r = router_run(&options, &error);
    if (r < 0)
        log_error("%s", error_message(&error, r));
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
