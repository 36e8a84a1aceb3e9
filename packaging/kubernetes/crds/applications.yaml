# SPDX-License-Identifier: Apache-2.0
#
# packaging/generate reads the next line, which names the kinds of children.
# OLM's console shows: Deployment
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: applications.app.mycompany.io
  labels:
    app.kubernetes.io/name: mysqlop
spec:
  group: app.mycompany.io
  scope: Namespaced
  names:
    kind: Application
    listKind: ApplicationList
    plural: applications
    singular: application
    categories: [mysqlop]
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Enabled, type: boolean, jsonPath: .spec.enabled}
    - {name: Ready, type: boolean, jsonPath: .status.ready}
    - {name: Count, type: integer, jsonPath: .status.count}
    - {name: Phase, type: string, jsonPath: .status.phase}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Image, type: string, jsonPath: .spec.image, priority: 1}
    schema:
      openAPIV3Schema:
        description: A Deployment that is kept as specified, and can be switched on and off.
        type: object
        required: [spec]
        x-kubernetes-validations:
        - rule: self.metadata.name.size() <= 63
          message: metadata.name must be at most 63 characters
        properties:
          apiVersion:
            description: app.mycompany.io/v1
            type: string
          kind:
            description: Application
            type: string
          metadata:
            type: object
          spec:
            description: Either an image, or a template with a selector.
            type: object
            x-kubernetes-validations:
            - rule: has(self.image) != has(self.template)
              message: give either image or template
            - rule: has(self.selector) == has(self.template)
              fieldPath: .selector
              message: must be given with template, and only with it
            properties:
              enabled:
                description: Whether the Deployment exists. False deletes it.
                type: boolean
                default: true
              image:
                description: Runs one pod of this image.
                type: string
                minLength: 1
                maxLength: 600
              selector:
                description: >-
                  Must match the Deployment's labels. It is the default for those, for the Deployment's own selector and
                  for its pods' labels.
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-validations:
                - rule: >-
                    (has(self.matchLabels) && self.matchLabels.size() > 0) ||
                    (has(self.matchExpressions) && self.matchExpressions.size() > 0)
                  message: must not be empty
                properties:
                  matchLabels:
                    description: Labels that must have these values.
                    type: object
                    additionalProperties: {type: string}
                  matchExpressions:
                    description: Further requirements, all of which must hold.
                    type: array
                    maxItems: 100
                    items:
                      type: object
                      required: [key, operator]
                      x-kubernetes-validations:
                      - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && self.values.size() > 0)
                        message: In and NotIn need values, and the others take none
                      properties:
                        key: {type: string, minLength: 1, description: A label.}
                        operator:
                          description: How the label relates to the values.
                          type: string
                          enum: [In, NotIn, Exists, DoesNotExist]
                        values: {type: array, items: {type: string}, description: For In and NotIn.}
              template:
                description: The Deployment.
                type: object
                required: [spec]
                properties:
                  metadata:
                    description: Its name, labels and annotations.
                    type: object
                    properties:
                      name:
                        description: The default is the Application's name.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      labels:
                        description: The default is selector.matchLabels.
                        type: object
                        additionalProperties: {type: string}
                      annotations:
                        description: Put on the Deployment as they are.
                        type: object
                        additionalProperties: {type: string}
                  spec:
                    description: >-
                      As in `kubectl explain deployment.spec`, with one replica by default. A new selector replaces the
                      Deployment and all its pods at once.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
          status:
            description: The state that the operator last saw.
            type: object
            properties:
              observedGeneration:
                description: The generation of the spec that this status describes.
                type: integer
                format: int64
              phase:
                description: Creating, Running, Updating, Degraded, Failed, Disabled or Deleting.
                type: string
              replicas:
                description: How many pods there are.
                type: integer
                format: int32
              readyReplicas:
                description: How many pods are ready.
                type: integer
                format: int32
              ready:
                description: Whether at least one pod is ready.
                type: boolean
              count:
                description: The number of reconciles that a change of the spec or of the Deployment has caused.
                type: integer
                format: int64
              observedDeployment:
                description: A digest of the Deployment at the time when count last went up.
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
