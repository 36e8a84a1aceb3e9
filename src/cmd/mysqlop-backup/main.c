/* SPDX-License-Identifier: Apache-2.0 */
/* mysqlop-backup takes, verifies and restores backups, and archives binlogs. Each run performs one verb,
 * usually in a pod that the daemon has made for it. verbs/verb.h says where the code of each verb is. */

#include <curl/curl.h>
#include <fcntl.h>
#include <getopt.h>
#include <malloc.h>
#include <openssl/crypto.h>
#include <signal.h>
#include <stdio.h>

#include "cmd/mysqlop-backup/archiver/archiver.h"
#include "cmd/mysqlop-backup/drill/drill.h"
#include "cmd/mysqlop-backup/export/dump.h"
#include "cmd/mysqlop-backup/export/export.h"
#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/restore/restore.h"
#include "cmd/mysqlop-backup/seed/seed.h"
#include "cmd/mysqlop-backup/snapshot/snapshot.h"
#include "cmd/mysqlop-backup/store/open.h"
#include "cmd/mysqlop-backup/temporary-mysqld.h"
#include "cmd/mysqlop-backup/verbs/decrypt.h"
#include "cmd/mysqlop-backup/verbs/delete.h"
#include "cmd/mysqlop-backup/verbs/inspect.h"
#include "cmd/mysqlop-backup/verbs/keys.h"
#include "cmd/mysqlop-backup/verbs/list.h"
#include "cmd/mysqlop-backup/verbs/survey.h"
#include "cmd/mysqlop-backup/verbs/transactions.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/client/sql.h"

#define CLUSTER_VARIABLES BACKUP_ENV_SOURCE_ID, BACKUP_ENV_CLUSTER, AGENT_ENV_PEER_DOMAIN

typedef struct Verb {
    const char *name;
    VerbFunction *function;

    /* The verb is a container's command, and its result becomes the termination message. The other verbs are
     * run by exec in the archiver's container, whose termination message they must leave alone. */
    bool owns_container;
    const char *options; /* the letters of its options in the table below; N for a name, O for an output */
    const char *const *variables; /* the environment variables that it requires */
    bool storeless;
    bool impatient; /* somebody waits for its answer and it has no work to lose, so it waits out no outage */
} Verb;

static const Verb verbs[] = {
    {"snapshot", backup_verb_snapshot, true, "", STRV(CLUSTER_VARIABLES, BACKUP_ENV_NAME)},
    {"archive", backup_verb_archive, true, "", STRV(CLUSTER_VARIABLES)},
    {"restore", backup_verb_restore, true, ""},
    {"seed", backup_verb_seed, true, "", STRV(BACKUP_ENV_UPSTREAM), .storeless = true},
    {"drill", backup_verb_drill, true, "a"},
    {"export", backup_verb_export, true, ""},
    {"dump", backup_verb_dump, false, "DTj", .storeless = true},
    {"survey", backup_verb_survey, true, "", STRV(BACKUP_ENV_CLUSTER), .impatient = true},
    {"delete", backup_verb_delete, true, "aN", STRV(BACKUP_ENV_SOURCE_ID)},
    {"inspect", backup_verb_inspect, true, "", .storeless = true},
    {"list", backup_verb_list, false, "aj", .impatient = true},
    {"keys", backup_verb_keys, false, "aj", .impatient = true},
    {"decrypt", backup_verb_decrypt, false, "KIERCPNO", .storeless = true},
    {"transactions", backup_verb_transactions, false, "sugj", .impatient = true},
};

static const struct option options[] = {
    {"all", no_argument, NULL, 'a'},
    {"json", no_argument, NULL, 'j'},
    {"since", required_argument, NULL, 's'},
    {"until", required_argument, NULL, 'u'},
    {"key", required_argument, NULL, 'K'},
    {"source-id", required_argument, NULL, 'I'},
    {"endpoint", required_argument, NULL, 'E'},
    {"region", required_argument, NULL, 'R'},
    {"credentials", required_argument, NULL, 'C'},
    {"path-style", no_argument, NULL, 'P'},
    {"grep", required_argument, NULL, 'g'},
    {"database", required_argument, NULL, 'D'},
    {"table", required_argument, NULL, 'T'},
    {},
};

static void usage(FILE *stream) {
    fputs("Usage: mysqlop-backup VERB\n\n"
          "Backs up and restores a MySQLCluster. The environment names the store; see mysqlop-backup(8).\n\n"
          "  snapshot                Take a backup\n"
          "  archive                 Archive the primary's binlogs, and prune the store\n"
          "  restore                 Make a data directory from the store\n"
          "  seed                    Make a data directory from a running server\n"
          "  drill [--all]           Prove that the store restores, on scratch space\n"
          "  export                  Recover the data on scratch space, and wait for dump\n"
          "  dump --database NAME [--table NAME]... [--json]\n"
          "                          Write SQL from the data of a running export\n"
          "  survey                  Find backups of earlier clusters that had this name\n"
          "  delete NAME | --all     Delete a backup, or all of the source\n"
          "  inspect                 Tell which version of MySQL the data on a member's volume has\n"
          "  list [--all] [--json]   Show the backups and what can be restored\n"
          "  keys [--all] [--json]   Show which encryption keys the store needs\n"
          "  decrypt --key FILE... [--source-id ID] [--endpoint URL] [--region NAME] [--path-style]\n"
          "          [--credentials DIRECTORY] STORE DIRECTORY\n"
          "                          Copy a directory or s3://BUCKET/PREFIX, without encryption\n"
          "  transactions [--since TIME] [--until TIME] [--grep TEXT] [--json]\n"
          "                          Find transactions in the archive\n",
          stream);
}

static void request_done(VerbRequest *request) {
    strv_free(request->keys);
    strv_free(request->tables);
}

static void set_option(VerbRequest *request, int letter, const char *value) {
    switch (letter) {
    case 'a':
        request->all = true;
        break;
    case 'j':
        request->json = true;
        break;
    case 's':
        request->since = value;
        break;
    case 'u':
        request->until = value;
        break;
    case 'K':
        strv_append(&request->keys, value);
        break;
    case 'I':
        request->source_id = value;
        break;
    case 'E':
        request->endpoint = value;
        break;
    case 'R':
        request->region = value;
        break;
    case 'C':
        request->credentials = value;
        break;
    case 'P':
        request->path_style = true;
        break;
    case 'D':
        request->database = value;
        break;
    case 'T':
        strv_append(&request->tables, value);
        break;
    case 'g':
        request->grep = value;
        break;
    }
}

/* Returns NULL if the command line is not valid. */
static const Verb *parse_arguments(int argc, char **argv, VerbRequest *request) {
    const Verb *verb = NULL;

    ARRAY_FOREACH (candidate, verbs, ELEMENTSOF(verbs))
        if (argc >= 2 && streq(candidate->name, argv[1]))
            verb = candidate;
    if (!verb)
        return NULL;

    optind = 2;
    for (int letter; (letter = getopt_long(argc, argv, "", options, NULL)) >= 0;) {
        if (!strchr(verb->options, letter))
            return NULL;
        set_option(request, letter, optarg);
    }

    if (optind < argc && strchr(verb->options, 'N'))
        request->name = argv[optind++];
    if (optind < argc && strchr(verb->options, 'O'))
        request->output = argv[optind++];
    return optind == argc ? verb : NULL;
}

/* As PID 1 of its container, the program would ignore SIGTERM if it had no handler. */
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

    /* Without a fixed value, glibc raises the threshold to the size of an upload's part. Each thread's arena
     * then keeps the parts that were freed, instead of returning the memory to the kernel. */
    mallopt(M_MMAP_THRESHOLD, 1024 * 1024);

    /* In a MySQL image, openssl.cnf is meant for that image's OpenSSL, and not for the bundled one. */
    OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL);
    sql_set_plugin_directory(plugins);
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || sql_library_init() < 0)
        return error_set(error, -EIO, "cannot initialise the libraries");

    int r = config_require(verb->variables, error);
    if (r < 0)
        return r;
    if (verb->storeless)
        return verb->function(&request, ret, error);

    r = config_require(STRV(BACKUP_ENV_STORE), error);
    if (r < 0)
        return r;

    r = config_load(&config, error);
    if (r < 0)
        return r;

    if (verb->impatient)
        config.patience = 0;
    r = store_open(&config, &store, error);
    if (r < 0)
        return r;

    request.config = &config;
    request.store = store;
    r = verb->function(&request, ret, error);
    if (r == FAILURE_STORE && store_refuses(store)) {
        *ret = *ret ?: json_new_object();
        json_set(*ret, "storeRefuses", json_boolean(true));
    }
    return r;
}

/* Prints the whole result, and writes it as the container's termination message. If it is too long for that,
 * the GTIDs are left out, and then the details about damaged members. */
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

    /* The kubelet creates the file. Outside a pod there is none, and none is wanted. */
    _cleanup_close_ int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    if (fd >= 0 && fd_write_all(fd, text, strlen(text)) < 0)
        log_warning("Cannot write the result to %s.", path);
}

int main(int argc, char **argv) {
    _cleanup_error_ Error error = {};
    _cleanup_json_ Json *result = NULL;
    _cleanup_(request_done) VerbRequest request = {};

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
    if (result && verb->owns_container)
        leave_result(result);
    return r < 0 ? failure_exit_status(r) : EXIT_SUCCESS;
}
