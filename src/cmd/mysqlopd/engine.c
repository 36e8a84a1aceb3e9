/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/engine.h"

#include <sys/utsname.h>

#include "api/names.h"
#include "cmd/mysqlopd/controllers.h"
#include "controllers/mysql/controller.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/runtime/stats.h"

#define STOP_TIMEOUT (3 * USEC_PER_SEC)

int engine_new(sd_event *event, const Options *options, const EngineHooks *hooks, Engine **ret,
               Error *error) {
    _cleanup_(engine_freep) Engine *engine = new0(Engine, 1);
    _cleanup_strv_ char **controllers = options_split(options->controllers);
    const KubeClientOptions client = {options->kubeconfig, options->context, FIELD_MANAGER};
    struct utsname host = {};

    uname(&host);
    *engine = (Engine){
        .hooks = *hooks,
        .namespace_list = xstrdup(options->namespaces),
        .namespaces = options_split(options->namespaces),
        .lease_namespace = xstrdup(options->lease_namespace),
        .node = xstrdup(options->node_name ?: host.nodename),
        .agent_image = xstrdup(options->agent_image),
    };
    engine->identity = leadership_identity(engine->node);
    engine->site = (Site){.agent_image = engine->agent_image, .node = engine->node};

    int r = controllers_choose(controllers, &engine->controllers, error);
    if (r >= 0)
        r = kube_client_new(event, &client, &engine->client, error);
    if (r < 0)
        return r;

    *ret = TAKE_PTR(engine);
    return 0;
}

void engine_free(Engine *engine) {
    if (!engine)
        return;

    upgradeable_free(engine->upgradeable);
    kube_recorder_free(engine->recorder);
    runtime_free(engine->runtime);
    leadership_free(engine->leadership);
    kube_client_free(engine->client);
    sd_event_source_disable_unref(engine->stop_timer);
    free(engine->controllers);
    free(engine->namespace_list);
    strv_free(engine->namespaces);
    free(engine->lease_namespace);
    free(engine->identity);
    free(engine->node);
    free(engine->agent_image);
    free(engine);
}

static void on_leadership(void *userdata) {
    Engine *engine = userdata;

    engine->site.standby_node = leadership_standby_node(engine->leadership);
    runtime_follow(engine->runtime, leadership_lease(engine->leadership));
    engine->hooks.on_state(engine->hooks.userdata);
}

int engine_start(Engine *engine, const Options *options, Error *error) {
    const LeadershipOptions leadership = {engine->client, engine->lease_namespace, engine->identity,
                                          on_leadership, engine};

    engine->recorder = kube_recorder_new(engine->client, API_GROUP "/" FIELD_MANAGER, engine->identity);
    engine->upgradeable = upgradeable_new(engine->client, engine->lease_namespace);
    engine->runtime = runtime_new(&(RuntimeOptions){
        .client = engine->client,
        .identity = engine->identity,
        .site = &engine->site,
        .controllers = engine->controllers,
        .namespaces = engine->namespaces,
        .on_resource = engine->hooks.on_resource,
        .on_state = engine->hooks.on_state,
        .userdata = engine->hooks.userdata,
    });

    log_info("mysqlopd " PACKAGE_VERSION " uses the API server at %s.", kube_client_server(engine->client));
    return leadership_new(&leadership, &engine->leadership, error);
}

static int on_stop_timer(sd_event_source *source, usec_t now, void *userdata) {
    Engine *engine = userdata;

    engine->hooks.on_stopped(engine->hooks.userdata);
    return 0;
}

/* By way of the timer, since the client cannot be freed from one of its own callbacks. */
static void engine_stop_after(Engine *engine, usec_t delay) {
    timer_arm(kube_client_event(engine->client), &engine->stop_timer, delay, on_stop_timer, engine);
}

static void on_released(void *userdata) {
    engine_stop_after(userdata, 0);
}

void engine_stop(Engine *engine) {
    if (engine->stop_timer)
        return;

    engine_stop_after(engine, STOP_TIMEOUT);
    runtime_follow(engine->runtime, NULL);
    leadership_release(engine->leadership, on_released);
}

void engine_set_agent_image(Engine *engine, const char *image) {
    bool changed = text_replace(&engine->agent_image, image);

    engine->site.agent_image = engine->agent_image;
    if (changed && !engine->stop_timer)
        on_leadership(engine);
}

DaemonState engine_state(const Engine *engine) {
    const KubeLease *lease = leadership_lease(engine->leadership);

    return (DaemonState){
        .identity = engine->identity,
        .leader = kube_lease_holder(lease),
        .leading = runtime_leads(engine->runtime),
        .server = kube_client_server(engine->client),
        .namespace = engine->namespace_list,
        .synced = runtime_synced(engine->runtime, &mysql_cluster_controller, NULL),
        .problem = runtime_error(engine->runtime) ?: kube_lease_error(lease),
    };
}

Json *engine_get(Engine *engine, const char *kind, const char *namespace, const char *name) {
    ResourceHandle *subject =
        runtime_find(engine->runtime, runtime_controller(engine->runtime, kind), namespace, name);

    return subject ? resource_handle_object(subject) : NULL;
}
