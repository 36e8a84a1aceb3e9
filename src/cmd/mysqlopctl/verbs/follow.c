/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/verbs/follow.h"

#include "api/mysql/operation.h"
#include "cmd/mysqlopctl/output/advice.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/wait.h"
#include "lib/base/text.h"

#define NO_DAEMON "Nothing will happen until a daemon is at work"

static bool is_in_phase(Json *operation, OperationPhase phase) {
    return streq(json_get_string(operation, "phase"), operation_phase_to_string(phase));
}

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

int follow_operation(Transport *transport, const Options *options, Json *cluster, const Change *change,
                     Error *error) {
    const char *cluster_name = json_get_string(cluster, "name");
    _cleanup_json_ Json *operation = NULL;
    _cleanup_free_ char *name = NULL;

    int r = transport->ops->request_change(transport, cluster, change, &name, error);
    if (r < 0)
        return r;

    if (options->block)
        output_note("Created MySQLOperation %s, which goes on if you stop waiting.", name);
    warn_if_no_daemon(transport, NO_DAEMON);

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

int follow_cluster(Transport *transport, const Options *options, Json *cluster, const Change *change,
                   IsComplete arrived, Json **ret, Error *error) {
    const char *name = json_get_string(cluster, "name");
    bool needs_daemon = change->type != CHANGE_PAUSE && change->type != CHANGE_RESUME;
    _cleanup_free_ char *operation = NULL;

    int r = transport->ops->request_change(transport, cluster, change, &operation, error);
    if (r < 0)
        return r;
    if (needs_daemon)
        warn_if_no_daemon(transport, NO_DAEMON);

    _cleanup_wait_ Wait wait = wait_begin(options, "the change");
    for (;;) {
        _cleanup_json_ Json *view = NULL;

        r = transport_get(transport, view_kind_of(cluster), name, &view, error);
        if (r >= 0 && (!options->block || arrived(view, change))) {
            *ret = TAKE_PTR(view);
            return 0;
        }

        _cleanup_free_ char *cause = json_get_bool(view, "current") ? advice_cause(view) : NULL;
        if (needs_daemon)
            wait_note(&wait, cause);
        r = wait_pause(&wait, r, error);
        if (r < 0)
            return r;
    }
}
