/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/transport/mysql-client.h"

#include "api/names.h"
#include "cmd/mysqlopctl/options.h"
#include "cmd/mysqlopctl/transport/api.h"
#include "cmd/mysqlopctl/transport/lookup.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "mysql/server/paths.h"

int primary_pod_open(const Options *options, const char *cluster, PrimaryPod *ret, Error *error) {
    _cleanup_json_ Json *view = NULL;
    _cleanup_transport_ Transport *transport = NULL;

    int r = lookup_cluster_by_api(options, cluster, &transport, &view, error);
    if (r < 0)
        return r;
    if (isempty(json_get_string(view, "primary")) || json_get_bool(view, "stopped"))
        return error_set(error, -EHOSTDOWN, "%s has no primary now; \"%s status %s\" says why", cluster,
                         program_name(), cluster);

    *ret = (PrimaryPod){TAKE_PTR(transport), xstrdup(json_get_string(view, "primary")),
                        json_get_bool(view, "standby")};
    return 0;
}

void primary_pod_done(PrimaryPod *primary) {
    transport_free(primary->transport);
    free(primary->pod);
    *primary = (PrimaryPod){};
}

int mysql_client_run(Transport *transport, const char *pod, Login login, KubePodExec command, Error *error) {
    static const char *const option_files[] = {
        [LOGIN_ROOT] = "--defaults-file=" PATH_ROOT_OPTIONS,
        [LOGIN_CONSOLE] = "--defaults-file=" PATH_CONSOLE_OPTIONS,
        [LOGIN_AGENT] = "--defaults-file=" PATH_ADMIN_OPTIONS,
    };
    _cleanup_strv_ char **argv = NULL;

    /* --skip-reconnect: after a failover, the client would reconnect to what is now a replica, and would have
     * lost its session's state. */
    STRV_FOREACH (argument, STRV("mysql", option_files[login], "--skip-reconnect", "--max-allowed-packet=1G"))
        strv_append(&argv, *argument);
    STRV_FOREACH (argument, command.argv)
        strv_append(&argv, *argument);

    /* Without a terminal and without --force, the client exits at its first error. */
    command.fatal_error_prefix = strv_contains(command.argv, "--force") ? NULL : "ERROR ";
    command.namespace = transport->namespace;
    command.pod = pod;
    command.container = CONTAINER_MYSQL;
    command.argv = (const char *const *) argv;
    return kube_pod_exec_run(api_transport_client(transport), &command, error);
}

int primary_pod_run_client(const PrimaryPod *primary, KubePodExec command, Error *error) {
    return mysql_client_run(primary->transport, primary->pod, LOGIN_ROOT, command, error);
}
