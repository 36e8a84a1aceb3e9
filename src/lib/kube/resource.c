/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/kube/resource.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

const KubeResource kube_config_maps = {"v1", "ConfigMap", "configmaps"};
const KubeResource kube_core_events = {"v1", "Event", "events"};
const KubeResource kube_cron_jobs = {"batch/v1", "CronJob", "cronjobs"};
const KubeResource kube_daemon_sets = {"apps/v1", "DaemonSet", "daemonsets"};
const KubeResource kube_deployments = {"apps/v1", "Deployment", "deployments"};
const KubeResource kube_endpoint_slices = {"discovery.k8s.io/v1", "EndpointSlice", "endpointslices"};
const KubeResource kube_events = {"events.k8s.io/v1", "Event", "events"};
const KubeResource kube_horizontal_pod_autoscalers = {"autoscaling/v2", "HorizontalPodAutoscaler",
                                                      "horizontalpodautoscalers"};
const KubeResource kube_ingresses = {"networking.k8s.io/v1", "Ingress", "ingresses"};
const KubeResource kube_jobs = {"batch/v1", "Job", "jobs"};
const KubeResource kube_leases = {"coordination.k8s.io/v1", "Lease", "leases"};
const KubeResource kube_nodes = {"v1", "Node", "nodes"};
const KubeResource kube_persistent_volume_claims = {"v1", "PersistentVolumeClaim", "persistentvolumeclaims"};
const KubeResource kube_pod_disruption_budgets = {"policy/v1", "PodDisruptionBudget", "poddisruptionbudgets"};
const KubeResource kube_pods = {"v1", "Pod", "pods"};
const KubeResource kube_secrets = {"v1", "Secret", "secrets"};
const KubeResource kube_services = {"v1", "Service", "services"};
const KubeResource kube_stateful_sets = {"apps/v1", "StatefulSet", "statefulsets"};
const KubeResource kube_storage_classes = {"storage.k8s.io/v1", "StorageClass", "storageclasses"};

char *kube_key(const char *namespace, const char *name) {
    return isempty(namespace) ? xasprintf("%s", strempty(name))
                              : xasprintf("%s/%s", namespace, strempty(name));
}
