# SPDX-License-Identifier: Apache-2.0
# What the mysql controller does in a namespace. For a daemon with --namespace, a RoleBinding to this role in
# each of its namespaces is enough.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mysqlopd-mysql
rules:
  # patch: for the finalizer.
  - apiGroups: [database.example.com]
    resources: [mysqlclusters]
    verbs: [get, list, watch, patch]
  - apiGroups: [database.example.com]
    resources: [mysqldatabases, mysqlusers]
    verbs: [get, list, watch, patch]
  - apiGroups: [database.example.com]
    resources: [mysqldatabases/status, mysqlusers/status]
    verbs: [patch]
  # create: for operations that are asked for over D-Bus. patch: to apply those that repair a damaged member.
  # delete: for an Export that has ended.
  - apiGroups: [database.example.com]
    resources: [mysqloperations]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [database.example.com]
    resources: [mysqlclusters/status, mysqloperations/status]
    verbs: [patch]
  # Some API servers ask this of whoever sets blockOwnerDeletion.
  - apiGroups: [database.example.com]
    resources: [mysqlclusters/finalizers, mysqlusers/finalizers]
    verbs: [update]
  - apiGroups: [""]
    resources: [services, secrets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, watch, create, patch, delete]
  # Only for spec.router.
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [get, list, watch, create, patch, delete]
  # To see that a Service has moved, and to move it while the controller manager is away. Failover also works without.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch, patch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, patch, delete]
  # patch: for the label that puts a member behind the read-only Service.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, patch, delete]
  # patch: to grow a volume.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [list, watch, patch, delete]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [list, create, patch]
  # The rest is for backups and restores, whose own pods have no API token.
  - apiGroups: [database.example.com]
    resources: [mysqlbackups]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [database.example.com]
    resources: [mysqlbackups/status]
    verbs: [patch]
  - apiGroups: [database.example.com]
    resources: [mysqlbackups/finalizers, mysqloperations/finalizers]
    verbs: [update]
  # For restores that are asked for over D-Bus.
  - apiGroups: [database.example.com]
    resources: [mysqlclusters]
    verbs: [create]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [get, list, watch, create, patch, delete]
  # The archiver.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, create, patch, delete]
  # The store's claim, and the one that a restore fills.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: mysqlopd-mysql
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: mysqlopd-mysql
subjects:
  - kind: ServiceAccount
    name: mysqlopd
    namespace: mysqlop-system
