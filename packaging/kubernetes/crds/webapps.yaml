# SPDX-License-Identifier: Apache-2.0
#
# packaging/generate reads the next line, which names the kinds of children.
# OLM's console shows: Deployment, Service, Ingress
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: webapps.app.mycompany.io
  labels:
    app.kubernetes.io/name: mysqlop
spec:
  group: app.mycompany.io
  scope: Namespaced
  names:
    kind: WebApp
    listKind: WebAppList
    plural: webapps
    singular: webapp
    categories: [mysqlop]
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
      scale:
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
        labelSelectorPath: .status.selector
    additionalPrinterColumns:
    - {name: Replicas, type: integer, jsonPath: .spec.replicas}
    - {name: Available, type: integer, jsonPath: .status.availableReplicas}
    - {name: Phase, type: string, jsonPath: .status.phase}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Image, type: string, jsonPath: .spec.image, priority: 1}
    schema:
      openAPIV3Schema:
        description: >-
          A stateless web application: a Deployment, with a Service, an Ingress, an autoscaler and a database account
          where they are asked for.
        type: object
        required: [spec]
        x-kubernetes-validations:
        - rule: self.metadata.name.size() <= 63
          message: metadata.name must be at most 63 characters
        - rule: self.metadata.name.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')
          message: metadata.name names a Service, so it must start with a letter and have no dots
        properties:
          apiVersion:
            description: app.mycompany.io/v1
            type: string
          kind:
            description: WebApp
            type: string
          metadata:
            type: object
          spec:
            description: What to run. Removing port, ingress or autoscaling deletes the object that was made for it.
            type: object
            required: [image]
            x-kubernetes-validations:
            - rule: "!has(self.ingress) || has(self.port)"
              fieldPath: .port
              reason: FieldValueRequired
              message: an ingress needs a port to send requests to
            properties:
              replicas:
                description: How many pods, from 1 to 100. With autoscaling, only how many to begin with.
                type: integer
                format: int32
                minimum: 1
                maximum: 100
                default: 1
              image:
                description: The image of the container "web". A change rolls the pods.
                type: string
                maxLength: 600
                pattern: ^\S+$
              imagePullSecrets:
                description: Secrets with which to pull the image.
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string, minLength: 1, description: The name of a Secret in this namespace.}
              command:
                description: A program and its arguments, in place of the image's own.
                type: array
                items: {type: string}
              port:
                description: >-
                  The TCP port that the application listens on. A Service of the same name forwards to it, and a pod is
                  ready once it accepts connections there.
                type: integer
                format: int32
                minimum: 1
                maximum: 65535
              env:
                description: Variables, as in a container. They may refer to the MYSQL_* variables of spec.database, or replace them.
                type: array
                maxItems: 500
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  x-kubernetes-validations:
                  - rule: "!has(self.value) || !has(self.valueFrom)"
                    message: give value or valueFrom, not both
                  properties:
                    name: {type: string, minLength: 1, description: The variable's name.}
                    value: {type: string, description: "Its value, in which $(NAME) stands for an earlier variable."}
                    valueFrom:
                      description: A secretKeyRef, configMapKeyRef, fieldRef or resourceFieldRef, as in a container.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
              resources:
                description: The requests and limits of each pod. With autoscaling and no value for cpu, 100m is requested.
                type: object
                properties:
                  requests:
                    description: What is set aside for a pod, such as cpu and memory.
                    type: object
                    additionalProperties: &quantity
                      x-kubernetes-int-or-string: true
                      pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                  limits:
                    description: The most that a pod may use.
                    type: object
                    additionalProperties: *quantity
              securityContext:
                description: The container's security context, which a namespace at the restricted level asks for.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              ingress:
                description: Creates an Ingress that routes to the Service.
                type: object
                x-kubernetes-validations:
                - rule: "!has(self.tlsSecret) || has(self.host)"
                  fieldPath: .host
                  reason: FieldValueRequired
                  message: tlsSecret needs the host that its certificate is for
                properties:
                  host:
                    description: A host name, which may start with "*.". The default is every host.
                    type: string
                    maxLength: 253
                    pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                  path:
                    description: The prefix of the URL paths that are routed to the application. The default is /.
                    type: string
                    pattern: ^/
                  className:
                    description: An IngressClass, if not the default one.
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                  tlsSecret:
                    description: A Secret with the certificate for host.
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
              autoscaling:
                description: Makes a HorizontalPodAutoscaler, which then decides how many pods there are.
                type: object
                required: [maxReplicas]
                x-kubernetes-validations:
                - rule: "!has(self.minReplicas) || self.minReplicas <= self.maxReplicas"
                  fieldPath: .minReplicas
                  message: must not be above maxReplicas
                properties:
                  minReplicas:
                    description: The fewest pods. The default is 1.
                    type: integer
                    format: int32
                    minimum: 1
                    maximum: 100
                  maxReplicas:
                    description: The most pods.
                    type: integer
                    format: int32
                    minimum: 1
                    maximum: 100
                  targetCPUPercent:
                    description: The average use of CPU to aim for, as a percentage of the request. The default is 80.
                    type: integer
                    format: int32
                    minimum: 1
                    maximum: 10000
              database:
                description: Hands a database account to the pods as MYSQL_* variables, and rolls them when it changes.
                type: object
                required: [user]
                properties:
                  user:
                    description: The name of a MySQLUser in this namespace.
                    type: string
                    maxLength: 242
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
          status:
            description: The state that the operator last saw.
            type: object
            properties:
              observedGeneration:
                description: The generation of the spec that this status describes.
                type: integer
                format: int64
              phase:
                description: Creating, Running, Updating, Degraded or Failed.
                type: string
              replicas:
                description: How many pods there are.
                type: integer
                format: int32
              readyReplicas:
                description: How many pods are ready.
                type: integer
                format: int32
              availableReplicas:
                description: How many pods are available.
                type: integer
                format: int32
              selector:
                description: Selects the pods, for the scale subresource.
                type: string
              conditions:
                description: Ready (at least one pod is ready) and Healthy (everything is as specified).
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type, status]
                  properties:
                    type: {type: string, description: The name of the condition.}
                    status: {type: string, enum: ["True", "False", Unknown], description: Whether the condition is met.}
                    reason: {type: string, description: "A one-word reason for the status."}
                    message: {type: string, description: "The reason in full, and what to do about it."}
                    lastTransitionTime: {type: string, format: date-time, description: When status last changed.}
                    observedGeneration: {type: integer, format: int64, description: The generation it was set for.}
