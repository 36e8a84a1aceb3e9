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
#include "lib/base/text.h"

static bool is_in_phase(Json *operation, OperationPhase phase) {
    return streq(json_get_string(operation, "phase"), operation_phase_to_string(phase));
}

/* Gives the operation's view once the operation has ended, or with --no-block at once. */
static int await_operation(Transport *transport, const Options *options, const char *cluster,
                           const char *name, Json **ret, Error *error) {
    _cleanup_wait_ Wait wait = wait_begin(options, name);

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
    if (r < 0)
        return r;

    if (options->block)
        output_note("Created MySQLOperation %s, which goes on if you stop waiting.", name);
    warn_if_no_daemon(transport, WARNING_NO_PROGRESS);

    r = await_operation(transport, options, cluster_name, name, &operation, error);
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
