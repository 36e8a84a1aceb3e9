/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/verbs/operation.h"

#include "api/mysql/operation.h"
#include "api/names.h"
#include "client/change.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/transport/lookup.h"
#include "cmd/mysqlopctl/transport/transport.h"
#include "cmd/mysqlopctl/verbs/daemon-warning.h"
#include "cmd/mysqlopctl/wait.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* Writes are stopped from a demotion until the end of a cutover, and a script waits for each. */
#define ROLE_CHANGE_POLL_USEC (100 * USEC_PER_MSEC)

static bool is_in_phase(Json *operation, OperationPhase phase) {
    return streq(json_get_string(operation, "phase"), operation_phase_to_string(phase));
}

/* What to tell a user who does not see the operation end, or NULL. */
static char *advise_on_leaving(const Transport *transport, const Change *change, const char *name) {
    if (change->type == CHANGE_DEMOTE)
        return xasprintf(
            "The cluster may stop taking writes at any moment. To see the outcome: kubectl -n %s get "
            "mysqloperation %s",
            transport->namespace, name);
    if (change->type != CHANGE_CUTOVER)
        return NULL;
    return xasprintf(
        "The cutover has not failed: the cluster may open to writers at any moment, so keep the source "
        "read-only. To call it off, run 'kubectl -n %s delete mysqloperation %s', and then see in "
        "'mysqlopctl status' whether the cluster is still a standby.",
        transport->namespace, name);
}

/* Gives the operation's view once the operation has ended, or with --no-block at once. */
static int await_operation(Transport *transport, const Options *options, const char *cluster,
                           const Change *change, const char *name, Json **ret, Error *error) {
    _cleanup_free_ char *advice = advise_on_leaving(transport, change, name);
    _cleanup_wait_ Wait wait = wait_begin_advising(options, name, advice);

    if (change->type == CHANGE_CUTOVER || change->type == CHANGE_DEMOTE)
        wait.poll_max = ROLE_CHANGE_POLL_USEC;

    for (;;) {
        _cleanup_json_ Json *operation = NULL;

        int r = transport->ops->get_operation(transport, cluster, name, &operation, error);
        if (r >= 0 && (!options->block || is_in_phase(operation, OPERATION_SUCCEEDED) ||
                       is_in_phase(operation, OPERATION_FAILED))) {
            *ret = TAKE_PTR(operation);
            return 0;
        }

        wait_note(&wait, json_get_string(operation, "message"));
        r = wait_pause(&wait, r, error);
        if (r == -ENOENT && advice)
            return error_set(
                error, r, "%s has been deleted; 'mysqlopctl status %s' says whether the cluster is a standby",
                name, cluster);
        if (r < 0 && advice)
            output_note("%s", advice);
        if (r < 0)
            return r;
    }
}

/* Creates the operation, waits for it and prints its result. Returns what a verb returns. */
static int run_operation(Transport *transport, const Options *options, Json *cluster, const Change *change,
                         Error *error) {
    const char *cluster_name = json_get_string(cluster, "name");
    _cleanup_json_ Json *operation = NULL;
    _cleanup_free_ char *name = NULL;

    int r = transport->ops->request_change(transport, cluster, change, &name, error);
    if (r < 0 && r != -EPERM && change->type == CHANGE_CUTOVER)
        output_note(
            "If the request has reached Kubernetes, the cutover runs all the same. Before you open the "
            "source to writers, look at 'mysqlopctl list operations'.");
    if (r < 0)
        return r;

    if (options->block)
        output_note("Created MySQLOperation %s, which goes on if you stop waiting.", name);
    warn_if_no_daemon(transport, WARNING_NO_PROGRESS);

    r = await_operation(transport, options, cluster_name, change, name, &operation, error);
    if (r < 0)
        return r;

    const char *message = json_get_string(operation, "message");
    if (!options->block)
        output_result(options, operation, "Created MySQLOperation %s.", name);
    else if (is_in_phase(operation, OPERATION_SUCCEEDED))
        output_result(options, operation, "%s", isempty(message) ? "Done." : message);
    else {
        if (output_is_data(options))
            output_data(options, operation);
        return error_set(error, -EIO, "%s failed: %s", name, strempty(message));
    }
    return EXIT_FINE;
}

static int run_switchover(const Options *options, Error *error) {
    Change change = {.type = CHANGE_SWITCHOVER, .member = option_value(options, "to")};
    _cleanup_json_ Json *cluster = NULL;
    _cleanup_transport_ Transport *transport = NULL;

    if (change.member && member_name_parse(change.member, NULL, NULL) < 0)
        return error_set(error, -EUSAGE, "--to takes the name of a member, such as %s-1",
                         options->arguments[0]);

    int r = lookup_cluster(options, options->arguments[0], &transport, &cluster, error);
    if (r < 0)
        return r;

    return run_operation(transport, options, cluster, &change, error);
}

const Verb switchover_verb = {
    .name = "switchover",
    .arguments = "NAME",
    .summary = "Move the primary, losing nothing",
    .run = run_switchover,
    .arguments_min = 1,
    .arguments_max = 1,
    .options = OPTIONS({"to", "MEMBER", "The next primary"}),
};

static int run_promote(const Options *options, Error *error) {
    Change change = {.type = CHANGE_PROMOTE, .member = options->arguments[0], .accept_data_loss = true};
    _cleanup_json_ Json *cluster = NULL;
    _cleanup_transport_ Transport *transport = NULL;

    if (!option_is_set(options, "accept-data-loss"))
        return error_set(
            error, -EUSAGE,
            "promote can lose acknowledged writes, and needs --accept-data-loss; switchover loses none");

    int r = lookup_member(options, change.member, &transport, &cluster, error);
    if (r < 0)
        return r;

    output_note(
        "%s in namespace %s will become the primary with the data that it has. Acknowledged writes that "
        "only other members hold will be lost.",
        change.member, transport->namespace);
    output_note(
        "This cannot fence a primary that is unreachable. If the old one may still be running, stop it first, "
        "or it may go on taking writes that will be lost too.");

    r = output_confirm(options, "Promote it?", error);
    if (r < 0)
        return r;

    return run_operation(transport, options, cluster, &change, error);
}

const Verb promote_verb = {
    .name = "promote",
    .arguments = "MEMBER",
    .summary = "Force a member to be the primary",
    .run = run_promote,
    .arguments_min = 1,
    .arguments_max = 1,
    .options = OPTIONS({"accept-data-loss", NULL, "Required: acknowledged writes may be lost"}),
};

static int run_cutover(const Options *options, Error *error) {
    Change change = {.type = CHANGE_CUTOVER, .accept_data_loss = option_is_set(options, "accept-data-loss")};
    _cleanup_json_ Json *cluster = NULL;
    _cleanup_transport_ Transport *transport = NULL;

    int r = lookup_cluster(options, options->arguments[0], &transport, &cluster, error);
    if (r < 0)
        return r;

    if (change.accept_data_loss) {
        output_note(
            "%s in namespace %s will take writes even if its source cannot be checked. Writes that only "
            "the source has will be lost.",
            options->arguments[0], transport->namespace);
        output_note(
            "This cannot stop a source that is unreachable. If it may still be running, stop it first, or "
            "it may go on taking writes that will be lost too.");
        r = output_confirm(options, "Cut over?", error);
        if (r < 0)
            return r;
    }
    return run_operation(transport, options, cluster, &change, error);
}

const Verb cutover_verb = {
    .name = "cutover",
    .arguments = "NAME",
    .summary = "Open a standby to writers, once its source is read-only",
    .run = run_cutover,
    .arguments_min = 1,
    .arguments_max = 1,
    .options = OPTIONS({"accept-data-loss", NULL, "Go on without a source that is gone"}),
};

static int run_demote(const Options *options, Error *error) {
    _cleanup_json_ Json *cluster = NULL;
    _cleanup_transport_ Transport *transport = NULL;

    int r = lookup_cluster(options, options->arguments[0], &transport, &cluster, error);
    if (r < 0)
        return r;

    /* Nothing is lost, so a script without a terminal needs no --yes. */
    if (!options->yes && isatty(STDIN_FILENO)) {
        output_note(
            "%s in namespace %s will take no writes until a cutover, and will follow its spec.source.",
            options->arguments[0], transport->namespace);
        r = output_confirm(options, "Demote it?", error);
        if (r < 0)
            return r;
    }
    return run_operation(transport, options, cluster, &(Change){.type = CHANGE_DEMOTE}, error);
}

const Verb demote_verb = {
    .name = "demote",
    .arguments = "NAME",
    .summary = "Close a cluster to writers, and make it a standby",
    .run = run_demote,
    .arguments_min = 1,
    .arguments_max = 1,
};

static int run_restart(const Options *options, Error *error) {
    Change change = {.type = CHANGE_RESTART, .member = option_value(options, "member")};
    _cleanup_json_ Json *cluster = NULL;
    _cleanup_transport_ Transport *transport = NULL;

    if (change.member && member_name_parse(change.member, NULL, NULL) < 0)
        return error_set(error, -EUSAGE, "--member takes the name of a member, such as %s-1",
                         options->arguments[0]);

    int r = lookup_cluster(options, options->arguments[0], &transport, &cluster, error);
    if (r < 0)
        return r;

    return run_operation(transport, options, cluster, &change, error);
}

const Verb restart_verb = {
    .name = "restart",
    .arguments = "NAME",
    .summary = "Restart the members in turn, the primary last",
    .run = run_restart,
    .arguments_min = 1,
    .arguments_max = 1,
    .options = OPTIONS({"member", "MEMBER", "Only this one"}),
};

static int run_rebuild(const Options *options, Error *error) {
    Change change = {.type = CHANGE_REBUILD, .member = options->arguments[0]};
    _cleanup_json_ Json *cluster = NULL;
    _cleanup_transport_ Transport *transport = NULL;

    int r = lookup_member(options, change.member, &transport, &cluster, error);
    if (r < 0)
        return r;

    /* The daemon erases the member only when the others hold every acknowledged write. So nothing can be
     * lost, and a script without a terminal needs no --yes. */
    if (!options->yes && isatty(STDIN_FILENO)) {
        output_note("The volume of %s in namespace %s will be deleted, and the member cloned afresh.",
                    change.member, transport->namespace);
        r = output_confirm(options, "Rebuild it?", error);
        if (r < 0)
            return r;
    }
    return run_operation(transport, options, cluster, &change, error);
}

const Verb rebuild_verb = {
    .name = "rebuild",
    .arguments = "MEMBER",
    .summary = "Erase a replica and clone it afresh",
    .run = run_rebuild,
    .arguments_min = 1,
    .arguments_max = 1,
};

static int run_verify(const Options *options, Error *error) {
    Change change = {.type = CHANGE_VERIFY, .backup = option_value(options, "backup")};
    _cleanup_json_ Json *cluster = NULL;
    _cleanup_transport_ Transport *transport = NULL;

    if (change.backup && !namespace_name_is_valid(change.backup))
        return error_set(error, -EUSAGE, "\"%s\" is not the name of a backup", change.backup);

    int r = lookup_cluster(options, options->arguments[0], &transport, &cluster, error);
    if (r < 0)
        return r;

    return run_operation(transport, options, cluster, &change, error);
}

const Verb verify_verb = {
    .name = "verify",
    .arguments = "NAME",
    .summary = "Restore from the store on scratch space, and check the result",
    .run = run_verify,
    .arguments_min = 1,
    .arguments_max = 1,
    .options = OPTIONS({"backup", "BACKUP", "Prove this backup, and not the newest"}),
};
