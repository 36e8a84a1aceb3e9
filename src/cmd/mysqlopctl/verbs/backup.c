/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/verbs/backup.h"

#include "api/names.h"
#include "client/change.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/transport/lookup.h"
#include "cmd/mysqlopctl/transport/transport.h"
#include "cmd/mysqlopctl/verbs/daemon-warning.h"
#include "cmd/mysqlopctl/verbs/job.h"
#include "cmd/mysqlopctl/wait.h"

static int run_backup(const Options *options, Error *error) {
    _cleanup_json_ Json *cluster = NULL, *job = NULL;
    _cleanup_transport_ Transport *transport = NULL;
    _cleanup_free_ char *name = NULL;

    int r = lookup_cluster(options, options->arguments[0], &transport, &cluster, error);
    if (r < 0)
        return r;

    r = transport->ops->request_change(transport, cluster, &(Change){.type = CHANGE_BACKUP}, &name, error);
    if (r < 0)
        return r;

    warn_if_no_daemon(transport, WARNING_NO_PROGRESS);
    if (!options->block) {
        r = transport->ops->get_job(transport, KIND_BACKUP, name, &job, error);
        if (r < 0)
            return r;

        output_result(options, job, "Created " KIND_BACKUP " %s.", name);
        return EXIT_FINE;
    }

    output_note("Created " KIND_BACKUP " %s, which goes on if you stop waiting.", name);
    _cleanup_wait_ Wait wait = wait_begin(options, "the backup");
    r = job_await(transport, &wait, KIND_BACKUP, name, &job, error);
    if (r < 0)
        return r;

    output_result(options, job, "Backup %s has been verified and stored.", name);
    return EXIT_FINE;
}

const Verb backup_verb = {
    .name = "backup",
    .arguments = "NAME",
    .summary = "Take a backup now",
    .run = run_backup,
    .arguments_min = 1,
    .arguments_max = 1,
};
