/* SPDX-License-Identifier: Apache-2.0 */
#include <malloc.h>
#include <openssl/crypto.h>
#include <stdio.h>

#include "cmd/mysqlop-agent/agent.h"
#include "cmd/mysqlop-agent/install.h"
#include "cmd/mysqlop-agent/redis/start.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/server/options.h"

#define EXIT_USAGE 2

static int run(Error *error) {
    /* A worker thread may still be in a TLS handshake when the process exits, so OpenSSL must not clean up
     * then. */
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT | OPENSSL_INIT_NO_LOAD_CONFIG, NULL);

    /* The workers mostly wait for mysqld. With an arena each, they would only hold on to more free memory. */
    mallopt(M_ARENA_MAX, 1);

    options_take_time_zone();
    return agent_run(error);
}

static void usage(FILE *stream) {
    fputs("Usage: mysqlop-agent run | redis SERVER CONFIG [OPTION...] | install FROM TO | --version\n\n"
          "Runs one member of a MySQLCluster or a RedisCluster, as the first process of its container.\n",
          stream);
}

#ifdef __SANITIZE_ADDRESS__
/* The agent shares mysqld's memory limit, of which the sanitizer would fill 256 MiB with freed blocks. */
const char *__asan_default_options(void);
const char *__asan_default_options(void) {
    return "quarantine_size_mb=8";
}
#endif

int main(int argc, char **argv) {
    _cleanup_error_ Error error = {};
    int r = 0;

    if (argc == 2 && streq(argv[1], "run")) {
        r = run(&error);
    } else if (argc >= 4 && streq(argv[1], "redis")) {
        r = redis_start(argv + 2, &error);
    } else if (argc == 4 && streq(argv[1], "install")) {
        r = install_tree(argv[2], argv[3], &error);
    } else if (argc == 2 && streq(argv[1], "--version")) {
        puts("mysqlop-agent " PACKAGE_VERSION);
    } else if (argc == 2 && streq(argv[1], "--help")) {
        usage(stdout);
    } else {
        usage(stderr);
        return EXIT_USAGE;
    }

    if (r < 0)
        log_error("%s", error_message(&error, r));
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
