/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/verbs/restore.h"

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

static int await_ready(Transport *transport, Wait *wait, const char *name, Json **ret, Error *error) {
    for (;;) {
        _cleanup_json_ Json *cluster = NULL;

        int r = transport->ops->get_cluster(transport, name, &cluster, error);
        if (r >= 0 && conditions_hold(json_get(cluster, "conditions"), CONDITION_READY)) {
            *ret = TAKE_PTR(cluster);
            return 0;
        }

        _cleanup_free_ char *cause = r >= 0 ? advice_cause(cluster) : NULL;
        wait_note(wait, cause);
        r = wait_pause(wait, r, error);
        if (r < 0)
            return r;
    }
}

static int run_restore(const Options *options, Error *error) {
    _cleanup_json_ Json *job = NULL, *cluster = NULL;
    _cleanup_transport_ Transport *transport = NULL;
    const RestoreRequest request = {
        .name = option_value(options, "as"),
        .cluster = options->arguments[0],
        .backup = option_value(options, "backup"),
        .time = option_value(options, "time"),
        .before_gtid = option_value(options, "before-gtid"),
        .store = option_value(options, "store"),
        .source_id = option_value(options, "source-id"),
    };

    int r = request_check(&request, error);
    if (r < 0)
        return r;

    r = transport_open(options, &transport, error);
    if (r < 0)
        return r;

    r = transport->ops->request_restore(transport, &request, error);
    if (r < 0)
        return r;

    warn_if_no_daemon(transport, WARNING_NO_PROGRESS);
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
                       {"source-id", "ID", "Which cluster in that store"}),
};
