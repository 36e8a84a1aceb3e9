/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/controller-manager.h"

#include <sys/utsname.h>

#include "api/names.h"
#include "cmd/mysqlopd/controllers.h"
#include "cmd/mysqlopd/leadership.h"
#include "cmd/mysqlopd/site-watch.h"
#include "controllers/mysql/controller.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define STOP_TIMEOUT (3 * USEC_PER_SEC)

struct ControllerManager {
    ControllerManagerHooks hooks;
    KubeClient *client;

    /* From the options. */
    const Controller **controllers;
    char *namespace_list; /* as it was given; NULL for all */
    char **namespaces;
    char *lease_namespace;
    char *node;
    bool node_is_host_name;
    char *agent_image;

    char *identity;
    OperatorInfo operator_info; /* lent to the runtime */

    /* NULL until the manager is started. */
    KubeRecorder *recorder;
    Upgradeable *upgradeable;
    Runtime *runtime;
    Leadership *leadership;
    SiteWatch *site_watch;

    sd_event_source *stop_timer; /* NULL until the manager is told to stop */
};

static void on_state(void *userdata) {
    ControllerManager *manager = userdata;

    manager->hooks.on_state(manager->hooks.userdata);
}

int controller_manager_new(sd_event *event, const Options *options, const ControllerManagerHooks *hooks,
                           ControllerManager **ret, Error *error) {
    _cleanup_(controller_manager_freep) ControllerManager *manager = new0(ControllerManager, 1);
    _cleanup_strv_ char **controllers = options_split(options->controllers);
    const KubeClientOptions client = {options->kubeconfig, options->context, FIELD_MANAGER,
                                      .on_moved = on_state, .userdata = manager};
    struct utsname host = {};

    uname(&host);
    *manager = (ControllerManager){
        .hooks = *hooks,
        .namespace_list = xstrdup(options->namespaces),
        .namespaces = options_split(options->namespaces),
        .lease_namespace = xstrdup(options->lease_namespace),
        .node = xstrdup(options->node_name ?: host.nodename),
        .node_is_host_name = !options->node_name,
        .agent_image = xstrdup(options->agent_image),
    };
    manager->identity = leadership_identity(manager->node);
    manager->operator_info = (OperatorInfo){.agent_image = manager->agent_image};

    int r = controllers_choose(controllers, &manager->controllers, error);
    if (r < 0)
        return r;

    r = kube_client_new(event, &client, &manager->client, error);
    if (r < 0)
        return r;

    *ret = TAKE_PTR(manager);
    return 0;
}

void controller_manager_free(ControllerManager *manager) {
    if (!manager)
        return;

    site_watch_free(manager->site_watch);
    upgradeable_free(manager->upgradeable);
    kube_recorder_free(manager->recorder);
    runtime_free(manager->runtime);
    leadership_free(manager->leadership);
    kube_client_free(manager->client);
    sd_event_source_disable_unref(manager->stop_timer);
    site_done(&manager->operator_info.site);
    free(manager->controllers);
    free(manager->namespace_list);
    strv_free(manager->namespaces);
    free(manager->lease_namespace);
    free(manager->identity);
    free(manager->node);
    free(manager->agent_image);
    free(manager);
}

static void on_operator_info(void *userdata) {
    ControllerManager *manager = userdata;

    if (!manager->stop_timer)
        runtime_set_lease(manager->runtime, leadership_lease(manager->leadership));
}

static void on_leadership(void *userdata) {
    ControllerManager *manager = userdata;

    site_watch_refresh(manager->site_watch);
    on_operator_info(manager);
    on_state(manager);
}

static void on_nodes(void *userdata) {
    ControllerManager *manager = userdata;

    site_watch_refresh(manager->site_watch);
}

static void on_resource(const Controller *controller, Json *old, Json *current, void *userdata) {
    ControllerManager *manager = userdata;

    manager->hooks.on_resource(controller, old, current, manager->hooks.userdata);
}

int controller_manager_start(ControllerManager *manager, Error *error) {
    const LeadershipOptions leadership = {manager->client, manager->lease_namespace, manager->identity,
                                          on_leadership, manager};

    manager->recorder = kube_recorder_new(manager->client, API_GROUP "/" FIELD_MANAGER, manager->identity);
    manager->upgradeable = upgradeable_new(manager->client, manager->lease_namespace);
    manager->runtime = runtime_new(&(RuntimeOptions){
        .client = manager->client,
        .identity = manager->identity,
        .operator_info = &manager->operator_info,
        .controllers = manager->controllers,
        .namespaces = manager->namespaces,
        .on_resource = on_resource,
        .on_state = on_state,
        .on_nodes = on_nodes,
        .userdata = manager,
    });

    log_info("mysqlopd " PACKAGE_VERSION " uses the API server at %s.", kube_client_server(manager->client));
    int r = leadership_new(&leadership, &manager->leadership, error);
    if (r < 0)
        return r;

    manager->site_watch = site_watch_new(&(SiteWatchOptions){
        .runtime = manager->runtime,
        .leadership = manager->leadership,
        .host = manager->node,
        .host_may_differ = manager->node_is_host_name,
        .site = &manager->operator_info.site,
        .on_change = on_operator_info,
        .userdata = manager,
    });
    return 0;
}

static int on_stop_timer(sd_event_source *source, usec_t now, void *userdata) {
    ControllerManager *manager = userdata;

    manager->hooks.on_stopped(manager->hooks.userdata);
    return 0;
}

/* on_stopped is always called from a timer. It frees the client, which must not happen inside one of the
 * client's own callbacks. */
static void schedule_on_stopped(ControllerManager *manager, usec_t delay) {
    timer_arm(kube_client_event(manager->client), &manager->stop_timer, delay, on_stop_timer, manager);
}

static void on_released(void *userdata) {
    schedule_on_stopped(userdata, 0);
}

void controller_manager_stop(ControllerManager *manager) {
    if (manager->stop_timer)
        return;

    schedule_on_stopped(manager, STOP_TIMEOUT);
    runtime_set_lease(manager->runtime, NULL);
    leadership_release(manager->leadership, on_released);
}

void controller_manager_set_agent_image(ControllerManager *manager, const char *image) {
    bool changed = text_replace(&manager->agent_image, image);

    manager->operator_info.agent_image = manager->agent_image;
    if (changed)
        on_operator_info(manager);
}

DaemonState controller_manager_state(const ControllerManager *manager) {
    const KubeLease *lease = leadership_lease(manager->leadership);

    return (DaemonState){
        .identity = manager->identity,
        .leader = kube_lease_holder(lease),
        .leading = runtime_leads(manager->runtime),
        .server = kube_client_server(manager->client),
        .namespace = manager->namespace_list,
        .synced = runtime_synced(manager->runtime, &mysql_cluster_controller, NULL),
        .problem = runtime_error(manager->runtime) ?: kube_lease_error(lease),
    };
}

Json *controller_manager_get(ControllerManager *manager, const char *kind, const char *namespace,
                             const char *name) {
    ResourceHandle *handle =
        runtime_find(manager->runtime, runtime_controller(manager->runtime, kind), namespace, name);

    return handle ? resource_handle_object(handle) : NULL;
}

KubeClient *controller_manager_client(const ControllerManager *manager) {
    return manager->client;
}

Runtime *controller_manager_runtime(const ControllerManager *manager) {
    return manager->runtime;
}

KubeRecorder *controller_manager_recorder(const ControllerManager *manager) {
    return manager->recorder;
}

Upgradeable *controller_manager_upgradeable(const ControllerManager *manager) {
    return manager->upgradeable;
}

const char *controller_manager_node(const ControllerManager *manager) {
    return manager->node;
}

const char *controller_manager_lease_namespace(const ControllerManager *manager) {
    return manager->lease_namespace;
}

bool controller_manager_watches(const ControllerManager *manager, const char *namespace) {
    return !manager->namespaces || strv_contains((const char *const *) manager->namespaces, namespace);
}
