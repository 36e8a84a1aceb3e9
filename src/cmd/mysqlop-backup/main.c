/* SPDX-License-Identifier: Apache-2.0 */
#include <curl/curl.h>
#include <fcntl.h>
#include <getopt.h>
#include <malloc.h>
#include <openssl/crypto.h>
#include <signal.h>
#include <stdio.h>

#include "cmd/mysqlop-backup/archiver/archiver.h"
#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/store/open.h"
#include "cmd/mysqlop-backup/temporary-mysqld.h"
#include "cmd/mysqlop-backup/verbs/verb.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/client/sql.h"

#define OF_A_CLUSTER BACKUP_ENV_SOURCE_ID, BACKUP_ENV_CLUSTER, AGENT_ENV_PEER_DOMAIN

typedef struct Verb {
    const char *name;
    VerbFunction *function;
    bool is_job;         /* its result is the container's; the others run beside an archiver, and print */
    const char *options; /* their letters in the table below, with N for a name */
    const char *const *variables;
    bool storeless;
} Verb;

static const Verb verbs[] = {
    {"snapshot", backup_verb_snapshot, true, "", STRV(OF_A_CLUSTER, BACKUP_ENV_NAME)},
    {"archive", backup_verb_archive, true, "", STRV(OF_A_CLUSTER)},
    {"restore", backup_verb_restore, true, ""},
    {"survey", backup_verb_survey, true, "", STRV(BACKUP_ENV_CLUSTER)},
    {"delete", backup_verb_delete, true, "aN", STRV(BACKUP_ENV_SOURCE_ID)},
    {"inspect", backup_verb_inspect, true, "", .storeless = true},
    {"list", backup_verb_list, false, "aj"},
    {"transactions", backup_verb_transactions, false, "sugj"},
};

static const struct option options[] = {
    {"all", no_argument, NULL, 'a'},         {"json", no_argument, NULL, 'j'},
    {"since", required_argument, NULL, 's'}, {"until", required_argument, NULL, 'u'},
    {"grep", required_argument, NULL, 'g'},  {},
};

static void usage(FILE *stream) {
    fputs("Usage: mysqlop-backup VERB\n\n"
          "Backs up and restores a MySQLCluster. The environment names the store; see mysqlop-backup(8).\n\n"
          "  snapshot                Take a backup\n"
          "  archive                 Archive the primary's binlogs, and prune the store\n"
          "  restore                 Make a data directory from the store\n"
          "  survey                  Name the sources that a cluster of this name has left\n"
          "  delete NAME | --all     Delete a backup, or all of the source\n"
          "  inspect                 Tell which version of MySQL the data on a member's volume has\n"
          "  list [--all] [--json]   Show the backups and what can be restored\n"
          "  transactions [--since TIME] [--until TIME] [--grep TEXT] [--json]\n"
          "                          Find transactions in the archive\n",
          stream);
}

static const Verb *parse_arguments(int argc, char **argv, VerbRequest *request) {
    const Verb *verb = NULL;

    ARRAY_FOREACH (candidate, verbs, ELEMENTSOF(verbs))
        if (argc >= 2 && streq(candidate->name, argv[1]))
            verb = candidate;

    optind = 2;
    for (int letter; verb && (letter = getopt_long(argc, argv, "", options, NULL)) >= 0;) {
        if (!strchr(verb->options, letter))
            return NULL;
        request->all |= letter == 'a';
        request->json |= letter == 'j';
        request->since = letter == 's' ? optarg : request->since;
        request->until = letter == 'u' ? optarg : request->until;
        request->grep = letter == 'g' ? optarg : request->grep;
    }

    if (verb && optind < argc && strchr(verb->options, 'N'))
        request->name = argv[optind++];
    return optind == argc ? verb : NULL;
}

/* The first process of a container ignores a signal that it has no handler for. */
static void on_signal(int number) {
    temporary_mysqld_abort(); /* NOLINT(bugprone-signal-handler): it only calls kill() */
    _exit(BACKUP_EXIT_RETRY);
}

static int run(const Verb *verb, VerbRequest request, Json **ret, Error *error) {
    _cleanup_(config_done) Config config = {};
    _cleanup_store_ Store *store = NULL;
    _cleanup_free_ char *plugins = bundled_file_path("lib");

    signal(SIGPIPE, SIG_IGN);
    signal(SIGTERM, on_signal);
    signal(SIGINT, on_signal);

    /* Otherwise the threshold grows to the size of a part, and each thread keeps the parts that it has freed.
     */
    mallopt(M_MMAP_THRESHOLD, 1024 * 1024);

    OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL); /* that of another image is not for our library */
    sql_set_plugin_directory(plugins);
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || sql_library_init() < 0)
        return error_set(error, -EIO, "cannot initialise the libraries");

    if (verb->storeless)
        return verb->function(&request, ret, error);

    int r = config_require(verb->variables, error);
    if (r >= 0)
        r = config_load(&config, error);
    if (r >= 0)
        r = store_open(&config, &store, error);
    if (r < 0)
        return r;

    request.config = &config;
    request.store = store;
    return verb->function(&request, ret, error);
}

static void leave_result(Json *result) {
    _cleanup_free_ char *path = config_path(BACKUP_RESULT_PATH);

    json_set(result, "version", json_int(BACKUP_PROTOCOL_VERSION));
    _cleanup_free_ char *text = json_format(result);
    puts(text);

    if (strlen(text) > BACKUP_RESULT_MAX) {
        json_set(result, "gtids", NULL);
        free(text);
        text = json_format(result);
    }
    if (strlen(text) > BACKUP_RESULT_MAX) {
        JSON_ARRAY_FOREACH (member, json_get(result, "damagedMembers"))
            json_set(member, "message", NULL);
        free(text);
        text = json_format(result);
    }

    /* The kubelet has made it. */
    _cleanup_close_ int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    if (fd >= 0 && fd_write_all(fd, text, strlen(text)) < 0)
        log_warning("Cannot write the result to %s.", path);
}

int main(int argc, char **argv) {
    _cleanup_error_ Error error = {};
    _cleanup_json_ Json *result = NULL;
    VerbRequest request = {};

    if (argc == 2 && streq(argv[1], "--version")) {
        puts("mysqlop-backup " PACKAGE_VERSION);
        return EXIT_SUCCESS;
    }
    if (argc == 2 && streq(argv[1], "--help")) {
        usage(stdout);
        return EXIT_SUCCESS;
    }

    const Verb *verb = parse_arguments(argc, argv, &request);
    if (!verb) {
        usage(stderr);
        return BACKUP_EXIT_REFUSED;
    }

    int r = run(verb, request, &result, &error);
    if (r < 0) {
        log_error("%s", error_message(&error, r));
        result = result ?: json_new_object();
        failure_describe(result, r, error_message(&error, r));
    }
    if (result && verb->is_job)
        leave_result(result);
    return r < 0 ? failure_exit_status(r) : EXIT_SUCCESS;
}
