# SPDX-License-Identifier: Apache-2.0
# Optional. With nodes, a primary leaves a cordoned node before it is evicted, and a member whose node is gone
# can be rebuilt. With the API servers' endpoints too, primaries are kept off a node that failover needs, and a daemon
# can move to another API server. With storage classes, status names one that is missing.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mysqlopd-site
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    resourceNames: [kubernetes]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: mysqlopd-site
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: mysqlopd-site
subjects:
  - kind: ServiceAccount
    name: mysqlopd
    namespace: mysqlop-system
