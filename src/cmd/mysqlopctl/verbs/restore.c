/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/verbs/restore.h"

#include "api/mysql/cluster.h"
#include "api/names.h"
#include "client/restore.h"
#include "client/view-field.h"
#include "cmd/mysqlopctl/output/advice.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/transport/open.h"
#include "cmd/mysqlopctl/transport/transport.h"
#include "cmd/mysqlopctl/verbs/daemon-warning.h"
#include "cmd/mysqlopctl/verbs/job.h"
#include "cmd/mysqlopctl/wait.h"
#include "lib/base/text.h"

/* A cluster can be Failed for a moment, as when the API server has refused one write. */
#define FAILED_GRACE (20 * USEC_PER_SEC)

/* Checks the request before anything is sent, so that a mistake gives the exit status for usage with either
 * transport. The source cluster has not been fetched yet, so a made-up store stands in for it. */
static int request_check(const RestoreRequest *request, Error *error) {
    _cleanup_json_ Json *object = NULL;
    RestoreRequest alone = *request;

    if (!request->name)
        return error_set(error, -EUSAGE, "a restore makes a new cluster: name it with --as");
    if (!cluster_name_is_valid(request->cluster))
        return error_set(error, -EUSAGE, "\"%s\" is not the name of a cluster", request->cluster);

    alone.store = request->store ?: "volume:any";
    return restore_object_new(&alone, NULL, NULL, &object, error) < 0 ? -EUSAGE : 0;
}

static int parse_replicas(const char *text, unsigned *ret, Error *error) {
    uint64_t count = 0;

    if (text && (text_to_u64(text, &count) < 0 || count < 1 || count > CLUSTER_REPLICAS_MAX))
        return error_set(error, -EUSAGE, "--replicas takes a number from 1 to %d, not \"%s\"",
                         CLUSTER_REPLICAS_MAX, text);

    *ret = (unsigned) count;
    return 0;
}

/* Somebody who restores in order to replace a cluster must not find this out on the day of the next loss. */
static void note_no_backups(const Transport *transport, const char *name) {
    output_note(
        "%s takes no backups, since --with-backups was not given. To switch them on: "
        "kubectl patch mysqlcluster %s -n %s --type merge -p '{\"spec\":{\"backup\":{\"enabled\":true}}}'",
        name, name, transport->namespace);
}

/* The members can fail on data that has been restored, as they do with a setting that only they load. */
static int await_ready(Transport *transport, Wait *wait, const char *name, Json **ret, Error *error) {
    usec_t last_hopeful = clock_monotonic();

    for (;;) {
        _cleanup_json_ Json *cluster = NULL;

        int r = transport->ops->get_cluster(transport, name, &cluster, error);
        if (r >= 0 && conditions_hold(json_get(cluster, "conditions"), CONDITION_READY)) {
            *ret = TAKE_PTR(cluster);
            return 0;
        }

        _cleanup_free_ char *cause = r >= 0 ? advice_cause(cluster) : NULL;
        if (!streq(json_get_string(cluster, "phase"), cluster_phase_to_string(CLUSTER_FAILED)))
            last_hopeful = clock_monotonic();
        else if (clock_monotonic() - last_hopeful > FAILED_GRACE)
            return error_set(error, -EIO, "the data has been restored, but %s does not start: %s", name,
                             strempty(cause));

        wait_note(wait, cause);
        r = wait_pause(wait, r, error);
        if (r < 0)
            return r;
    }
}

static int run_restore(const Options *options, Error *error) {
    _cleanup_json_ Json *job = NULL, *cluster = NULL;
    _cleanup_transport_ Transport *transport = NULL;
    RestoreRequest request = {
        .name = option_value(options, "as"),
        .cluster = options->arguments[0],
        .backup = option_value(options, "backup"),
        .time = option_value(options, "time"),
        .before_gtid = option_value(options, "before-gtid"),
        .store = option_value(options, "store"),
        .source_id = option_value(options, "source-id"),
        .key_secret = option_value(options, "key-secret"),
        .storage = option_value(options, "storage"),
        .with_backups = option_is_set(options, "with-backups"),
    };

    int r = parse_replicas(option_value(options, "replicas"), &request.replicas, error);
    if (r < 0)
        return r;

    r = request_check(&request, error);
    if (r < 0)
        return r;

    r = transport_open(options, &transport, error);
    if (r < 0)
        return r;

    r = transport->ops->request_restore(transport, &request, error);
    if (r < 0)
        return r;

    warn_if_no_daemon(transport, WARNING_NO_PROGRESS);
    if (!request.with_backups)
        note_no_backups(transport, request.name);
    if (!options->block) {
        r = transport->ops->get_job(transport, KIND_CLUSTER, request.name, &job, error);
        if (r < 0)
            return r;

        output_result(options, job, "Created " KIND_CLUSTER " %s.", request.name);
        return EXIT_FINE;
    }

    output_note("Created " KIND_CLUSTER " %s, whose restore goes on if you stop waiting.", request.name);
    _cleanup_wait_ Wait wait = wait_begin(options, "the restore");
    r = job_await(transport, &wait, KIND_CLUSTER, request.name, &job, error);
    if (r < 0)
        return r;

    r = await_ready(transport, &wait, request.name, &cluster, error);
    if (r < 0)
        return r;

    output_result(options, cluster, "%s takes writes. %s", request.name,
                  strempty(json_get_string(job, "message")));
    return EXIT_FINE;
}

const Verb restore_verb = {
    .name = "restore",
    .arguments = "NAME",
    .summary = "Create a new cluster from a cluster's backups",
    .run = run_restore,
    .arguments_min = 1,
    .arguments_max = 1,
    .options = OPTIONS({"as", "NEW", "Required: the new cluster's name"},
                       {"time", "TIME", "What was committed by then"},
                       {"before-gtid", "GTID", "Up to just before this transaction"},
                       {"backup", "BACKUP", "Start from this backup"},
                       {"store", "STORE", "The backup store, if the cluster is gone"},
                       {"source-id", "ID", "Which cluster in that store"},
                       {"key-secret", "SECRET", "The Secret with an encrypted store's key"},
                       {"replicas", "N", "How many members; by default as NAME"},
                       {"storage", "SIZE", "Each member's volume; by default as NAME"},
                       {"with-backups", NULL, "Back the new cluster up as NAME is"}),
};
