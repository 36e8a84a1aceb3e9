# SPDX-License-Identifier: Apache-2.0
# For the Prometheus Operator. prometheus.yml does the same for a plain Prometheus.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: mysqlopd
  namespace: mysqlop-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: mysqlopd
  podMetricsEndpoints:
    - port: metrics
      # Keep the "namespace" label of the daemon's metrics. It names a cluster's namespace, and not the daemon's.
      honorLabels: true
      relabelings:
        - {action: replace, targetLabel: job, replacement: mysqlopd}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: mysqlop-members
  namespace: mysqlop-system
spec:
  namespaceSelector:
    any: true
  selector:
    matchLabels:
      app.kubernetes.io/name: mysql
      app.kubernetes.io/managed-by: mysqlop
  podMetricsEndpoints:
    - port: metrics
      relabelings:
        - {action: replace, targetLabel: job, replacement: mysqlop-members}
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_label_database_example_com_cluster]
          targetLabel: mysqlcluster
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: mysqlop-routers
  namespace: mysqlop-system
spec:
  namespaceSelector:
    any: true
  selector:
    matchLabels:
      app.kubernetes.io/name: mysqlop-router
      app.kubernetes.io/managed-by: mysqlop
  podMetricsEndpoints:
    - port: metrics
      relabelings:
        - {action: replace, targetLabel: job, replacement: mysqlop-routers}
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_label_database_example_com_cluster]
          targetLabel: mysqlcluster
