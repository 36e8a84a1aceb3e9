{{- /* Written by packaging/generate. Do not edit. */}}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: mysqlopd
  namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: mysqlopd-lease
  namespace: {{ .Release.Namespace | quote }}
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  resourceNames:
  - mysqlopd
  - mysqlopd-standby
  verbs:
  - get
  - list
  - watch
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mysqlopd-lease
  namespace: {{ .Release.Namespace | quote }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: mysqlopd-lease
subjects:
- kind: ServiceAccount
  name: mysqlopd
  namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mysqlopd-metrics
rules:
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: mysqlopd-metrics
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: mysqlopd-metrics
subjects:
- kind: ServiceAccount
  name: mysqlopd
  namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mysqlop-metrics-reader
rules:
- nonResourceURLs:
  - /metrics
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mysqlopd-site
rules:
- apiGroups:
  - ''
  resources:
  - nodes
  verbs:
  - list
  - watch
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  resourceNames:
  - kubernetes
  verbs:
  - list
  - watch
- apiGroups:
  - storage.k8s.io
  resources:
  - storageclasses
  verbs:
  - list
  - watch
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
  namespace: {{ .Release.Namespace | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mysqlopd
  namespace: {{ .Release.Namespace | quote }}
spec:
  replicas: {{ toJson .Values.replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/name: mysqlopd
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/name: mysqlopd
    spec:
      serviceAccountName: mysqlopd
      enableServiceLinks: false
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: kubernetes.io/hostname
            labelSelector:
              matchLabels:
                app.kubernetes.io/name: mysqlopd
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: topology.kubernetes.io/zone
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: mysqlopd
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: mysqlopd
        image: {{ toJson .Values.image }}
        env:
        - name: MYSQLOP_BUS
          value: none
        - name: MYSQLOP_METRICS_ADDRESS
          value: :8080
        - name: MYSQLOP_HEALTH_ADDRESS
          value: :8081
        - name: MYSQLOP_WEBHOOK_ADDRESS
          value: :9443
        - name: MYSQLOP_LEASE_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: MYSQLOP_AGENT_IMAGE
          value: {{ toJson .Values.image }}
        - name: MYSQLOP_NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        - name: MYSQLOP_CONTROLLERS
          value: {{ join "," .Values.controllers | quote }}
        - name: MYSQLOP_NAMESPACE
          value: {{ join "," .Values.namespaces | quote }}
{{- range .Values.env }}
        - {{ toJson . }}
{{- end }}
        ports:
        - name: metrics
          containerPort: 8080
        - name: health
          containerPort: 8081
        - name: webhooks
          containerPort: 9443
        startupProbe:
          httpGet:
            path: /healthz
            port: health
          periodSeconds: 1
          timeoutSeconds: 5
          failureThreshold: 120
        livenessProbe:
          httpGet:
            path: /healthz
            port: health
          periodSeconds: 10
          timeoutSeconds: 5
        readinessProbe:
          httpGet:
            path: /readyz
            port: health
          periodSeconds: 5
          timeoutSeconds: 5
        resources: {{ toJson .Values.resources }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: mysqlopd
  namespace: {{ .Release.Namespace | quote }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: mysqlopd
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: mysqlopd
  namespace: {{ .Release.Namespace | quote }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: mysqlopd
  policyTypes:
  - Ingress
  ingress:
  - ports:
    - protocol: TCP
      port: health
    - protocol: TCP
      port: metrics
    - protocol: TCP
      port: webhooks
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: mysqlop
  labels:
    app.kubernetes.io/name: mysqlop
webhooks:
- name: default.database.example.com
  admissionReviewVersions:
  - v1
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 3
  clientConfig:
    service:
      namespace: {{ .Release.Namespace | quote }}
      name: mysqlopd-webhook
      path: /default
  matchConditions:
  - name: spec-is-new
    expression: has(object.spec) && (oldObject == null || !has(oldObject.spec) || object.spec != oldObject.spec)
  rules:
  - operations:
    - CREATE
    - UPDATE
    apiGroups:
    - app.mycompany.io
    apiVersions:
    - v1
    resources:
    - applications
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: mysqlop
  labels:
    app.kubernetes.io/name: mysqlop
webhooks:
- name: validate.database.example.com
  admissionReviewVersions:
  - v1
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 3
  clientConfig:
    service:
      namespace: {{ .Release.Namespace | quote }}
      name: mysqlopd-webhook
      path: /validate
  matchConditions:
  - name: spec-is-new
    expression: has(object.spec) && (oldObject == null || !has(oldObject.spec) || object.spec != oldObject.spec)
  rules:
  - operations:
    - CREATE
    - UPDATE
    apiGroups:
    - database.example.com
    apiVersions:
    - v1
    resources:
    - mysqlclusters
    - mysqldatabases
    - mysqlusers
  - operations:
    - CREATE
    - UPDATE
    apiGroups:
    - cache.example.com
    apiVersions:
    - v1alpha1
    resources:
    - redisclusters
  - operations:
    - CREATE
    - UPDATE
    apiGroups:
    - app.mycompany.io
    apiVersions:
    - v1
    resources:
    - applications
    - webapps
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mysqlopd-webhook
rules:
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - mutatingwebhookconfigurations
  - validatingwebhookconfigurations
  resourceNames:
  - mysqlop
  verbs:
  - list
  - watch
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: mysqlopd-webhook
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: mysqlopd-webhook
subjects:
- kind: ServiceAccount
  name: mysqlopd
  namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: mysqlopd-webhook
  namespace: {{ .Release.Namespace | quote }}
rules:
- apiGroups:
  - ''
  resources:
  - secrets
  verbs:
  - create
- apiGroups:
  - ''
  resources:
  - secrets
  resourceNames:
  - mysqlopd-webhook
  verbs:
  - list
  - watch
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mysqlopd-webhook
  namespace: {{ .Release.Namespace | quote }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: mysqlopd-webhook
subjects:
- kind: ServiceAccount
  name: mysqlopd
  namespace: {{ .Release.Namespace | quote }}
---
apiVersion: v1
kind: Service
metadata:
  name: mysqlopd-webhook
  namespace: {{ .Release.Namespace | quote }}
spec:
  selector:
    app.kubernetes.io/name: mysqlopd
  ports:
  - name: https
    port: 443
    targetPort: 9443
