{{- /* Written by packaging/generate. Do not edit. */}}
{{- if has "mysql" .Values.controllers }}
---
{{ .Files.Get "files/mysql-crds.yaml" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mysqlop-mysql-viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - database.example.com
  resources:
  - mysqlclusters
  - mysqlbackups
  - mysqldatabases
  - mysqloperations
  - mysqlusers
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mysqlop-mysql-editor
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
rules:
- apiGroups:
  - database.example.com
  resources:
  - mysqlclusters
  - mysqlbackups
  - mysqldatabases
  - mysqloperations
  - mysqlusers
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
- apiGroups:
  - database.example.com
  resources:
  - mysqlclusters/scale
  verbs:
  - get
  - update
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mysqlopd-mysql
rules:
- apiGroups:
  - database.example.com
  resources:
  - mysqlclusters
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - database.example.com
  resources:
  - mysqldatabases
  - mysqlusers
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - database.example.com
  resources:
  - mysqldatabases/status
  - mysqlusers/status
  verbs:
  - patch
- apiGroups:
  - database.example.com
  resources:
  - mysqloperations
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - database.example.com
  resources:
  - mysqlclusters/status
  - mysqloperations/status
  verbs:
  - patch
- apiGroups:
  - database.example.com
  resources:
  - mysqlclusters/finalizers
  - mysqlusers/finalizers
  verbs:
  - update
- apiGroups:
  - ''
  resources:
  - services
  - secrets
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - apps
  resources:
  - statefulsets
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - apps
  resources:
  - daemonsets
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - list
  - watch
  - patch
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - list
  - watch
  - patch
  - delete
- apiGroups:
  - ''
  resources:
  - persistentvolumeclaims
  verbs:
  - list
  - watch
  - patch
  - delete
- apiGroups:
  - ''
  - events.k8s.io
  resources:
  - events
  verbs:
  - list
  - create
  - patch
- apiGroups:
  - database.example.com
  resources:
  - mysqlbackups
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - database.example.com
  resources:
  - mysqlbackups/status
  verbs:
  - patch
- apiGroups:
  - database.example.com
  resources:
  - mysqlbackups/finalizers
  - mysqloperations/finalizers
  verbs:
  - update
- apiGroups:
  - database.example.com
  resources:
  - mysqlclusters
  verbs:
  - create
- apiGroups:
  - batch
  resources:
  - cronjobs
  - jobs
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ''
  resources:
  - persistentvolumeclaims
  verbs:
  - get
  - create
  - patch
{{- range .Values.namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mysqlopd-mysql
  namespace: {{ quote . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: mysqlopd-mysql
subjects:
- kind: ServiceAccount
  name: mysqlopd
  namespace: {{ $.Release.Namespace | quote }}
{{- else }}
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
  namespace: {{ .Release.Namespace | quote }}
{{- end }}
{{- end }}
