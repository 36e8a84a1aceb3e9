/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/controller.h"

#include "api/kind.h"
#include "api/mysql/account.h"
#include "api/mysql/operation.h"
#include "api/names.h"
#include "controllers/mysql/account/resource.h"
#include "controllers/mysql/backup/resource.h"
#include "controllers/mysql/cluster/cluster.h"
#include "controllers/mysql/cluster/decide.h"
#include "controllers/mysql/operation/resource.h"

static void *on_cluster_attach(ResourceHandle *handle) {
    static const ClusterControllers controllers = {
        .clusters = &mysql_cluster_controller,
        .operations = &mysql_operation_controller,
        .backups = &mysql_backup_controller,
    };

    return cluster_new(handle, &controllers);
}

static void on_cluster_detach(void *state) {
    cluster_free(state);
}

static void on_cluster_notify(void *state, const Kind *kind) {
    cluster_notify(state, kind);
}

static void on_cluster_before_pass(void *state) {
    cluster_refresh(state);
}

static void on_cluster_decide(const Observation *seen, const void *state, Plan *plan) {
    const ClusterObservation cluster = cluster_observation(state);

    cluster_decide(seen, &cluster, plan);
}

const Controller mysql_cluster_controller = {
    .resource = &api_kinds[API_KIND_CLUSTER].resource,
    .label = LABEL_CLUSTER,
    .kinds = (const Kind *const[]){&kind_service, &kind_secret, &kind_stateful_set, &kind_disruption_budget,
                                   &kind_pod, &kind_claim, &kind_deployment, &kind_cron_job, &kind_job,
                                   &kind_daemon_set, &kind_endpoint_slice, NULL},
    .watches_nodes = true,
    .finalizer = FINALIZER,
    .foreign_status = "topology",
    .decide = on_cluster_decide,
    .attach = on_cluster_attach,
    .detach = on_cluster_detach,
    .notify = on_cluster_notify,
    .before_pass = on_cluster_before_pass,
};

const Report *mysql_member_report(Runtime *runtime, const char *namespace, const char *cluster,
                                  unsigned ordinal) {
    const Cluster *found =
        resource_handle_state(runtime_find(runtime, &mysql_cluster_controller, namespace, cluster));

    if (!found || ordinal >= MEMBERS_MAX)
        return NULL;
    return failover_report(cluster_observation(found).failover, (int) ordinal);
}

static void *on_operation_attach(ResourceHandle *handle) {
    return operation_resource_new(handle, &mysql_cluster_controller);
}

static void on_operation_detach(void *state) {
    operation_resource_free(state);
}

static void on_operation_notify(void *state, const Kind *kind) {
    operation_resource_notify(state);
}

static void on_operation_decide(const Observation *seen, const void *state, Plan *plan) {
    if (operation_object_runs_job(seen->object)) {
        _cleanup_job_observation_ JobObservation job =
            operation_resource_job_observation(state, seen->object);

        return operation_job_decide(seen, &job, plan);
    }

    _cleanup_operation_observation_ OperationObservation operation = operation_resource_observation(state);
    operation_decide(seen, &operation, plan);
}

const Controller mysql_operation_controller = {
    .resource = &api_kinds[API_KIND_OPERATION].resource,
    .label = LABEL_OPERATION,
    .decide = on_operation_decide,
    .attach = on_operation_attach,
    .detach = on_operation_detach,
    .notify = on_operation_notify,
};

static void *on_backup_attach(ResourceHandle *handle) {
    return backup_resource_new(handle, &mysql_cluster_controller);
}

static void on_backup_detach(void *state) {
    backup_resource_free(state);
}

static void on_backup_notify(void *state, const Kind *kind) {
    backup_resource_notify(state);
}

static void on_backup_before_pass(void *state) {
    backup_resource_update_deletion(state);
}

static void on_backup_decide(const Observation *seen, const void *state, Plan *plan) {
    _cleanup_backup_observation_ BackupObservation backup = backup_resource_observation(state);

    backup_decide(seen, &backup, plan);
}

const Controller mysql_backup_controller = {
    .resource = &api_kinds[API_KIND_BACKUP].resource,
    .label = LABEL_BACKUP,
    .finalizer = FINALIZER,
    .decide = on_backup_decide,
    .attach = on_backup_attach,
    .detach = on_backup_detach,
    .notify = on_backup_notify,
    .before_pass = on_backup_before_pass,
};

static void *on_account_attach(ResourceHandle *handle) {
    return account_resource_new(handle, &mysql_cluster_controller);
}

static void on_account_detach(void *state) {
    account_resource_free(state);
}

static void on_account_notify(void *state, const Kind *kind) {
    if (!kind)
        account_resource_notify(state);
}

static void on_account_before_pass(void *state) {
    account_resource_update_desired(state);
}

static void on_database_decide(const Observation *seen, const void *state, Plan *plan) {
    const AccountObservation account = account_resource_observation(state);

    database_decide(seen, &account, plan);
}

static void on_user_decide(const Observation *seen, const void *state, Plan *plan) {
    const AccountObservation account = account_resource_observation(state);

    user_decide(seen, &account, plan);
}

const Controller mysql_database_controller = {
    .resource = &api_kinds[API_KIND_DATABASE].resource,
    .finalizer = FINALIZER,
    .decide = on_database_decide,
    .attach = on_account_attach,
    .detach = on_account_detach,
    .notify = on_account_notify,
    .before_pass = on_account_before_pass,
};

const Controller mysql_user_controller = {
    .resource = &api_kinds[API_KIND_USER].resource,
    .label = LABEL_USER,
    .kinds = (const Kind *const[]){&kind_secret, NULL},
    .finalizer = FINALIZER,
    .decide = on_user_decide,
    .attach = on_account_attach,
    .detach = on_account_detach,
    .notify = on_account_notify,
    .before_pass = on_account_before_pass,
};
