# SPDX-License-Identifier: Apache-2.0
# For a plain Prometheus that has a route to the pods. Outside the cluster, give each kubernetes_sd_config a
# kubeconfig_file. Prometheus must be allowed to list and watch pods. Debian's Prometheus has no Kubernetes
# discovery: with it, keep only the first job, which is enough for the alerts about daemons and clusters.
scrape_configs:
  - job_name: mysqlopd
    honor_labels: true
    # A daemon on this host, with metrics-address = 127.0.0.1:8080.
    static_configs:
      - targets: ["127.0.0.1:8080"]

  - job_name: mysqlop-members
    kubernetes_sd_configs:
      - role: pod
        selectors:
          - {role: pod, label: "app.kubernetes.io/name=mysql,app.kubernetes.io/managed-by=mysqlop"}
    relabel_configs:
      - {action: keep, source_labels: [__meta_kubernetes_pod_container_port_name], regex: metrics}
      - {source_labels: [__meta_kubernetes_namespace], target_label: namespace}
      - {source_labels: [__meta_kubernetes_pod_name], target_label: pod}
      - {source_labels: [__meta_kubernetes_pod_label_database_example_com_cluster], target_label: mysqlcluster}
  - job_name: mysqlop-routers
    kubernetes_sd_configs:
      - role: pod
        selectors:
          - {role: pod, label: "app.kubernetes.io/name=mysqlop-router,app.kubernetes.io/managed-by=mysqlop"}
    relabel_configs:
      - {action: keep, source_labels: [__meta_kubernetes_pod_container_port_name], regex: metrics}
      - {source_labels: [__meta_kubernetes_namespace], target_label: namespace}
      - {source_labels: [__meta_kubernetes_pod_name], target_label: pod}
      - {source_labels: [__meta_kubernetes_pod_label_database_example_com_cluster], target_label: mysqlcluster}
