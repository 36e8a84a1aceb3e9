/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/status.h"

#include "lib/base/text.h"

/* Every request has a timeout, so even without an API server some pass ends long before this. */
#define STALL_LIMIT (10 * USEC_PER_MINUTE)

DaemonState daemon_status_state(const DaemonStatus *status) {
    if (status->manager)
        return controller_manager_state(status->manager);
    return (DaemonState){.namespace = status->options->namespaces, .problem = status->kubeconfig_problem};
}

char *daemon_status_describe(const DaemonStatus *status) {
    _cleanup_buffer_ Buffer text = {};
    DaemonState state = daemon_status_state(status);

    if (status->stopping)
        buffer_puts(&text, "Stopping");
    else if (state.problem)
        buffer_puts(&text, state.problem);
    else if (state.leading)
        buffer_puts(&text, "Leading");
    else if (isempty(state.leader) || streq(state.leader, state.identity))
        buffer_puts(&text, "Standing by");
    else
        buffer_printf(&text, "Standing by while %s leads", state.leader);

    if (state.synced && !state.problem)
        cluster_metrics_describe(status->cluster_metrics, &text);
    if (status->reload_error)
        buffer_printf(&text, " (not reloaded: %s)", status->reload_error);
    return text_printable(text.data);
}

const char *daemon_status_liveness_error(const DaemonStatus *status) {
    if (status->manager && runtime_stalled_for(controller_manager_runtime(status->manager)) > STALL_LIMIT)
        return "the work queue is stalled: no reconcile pass has ended for 10 minutes";
    return NULL;
}

const char *daemon_status_readiness_error(const DaemonStatus *status) {
    if (status->stopping)
        return "the daemon is stopping";
    return daemon_status_state(status).problem ?: daemon_status_liveness_error(status);
}
