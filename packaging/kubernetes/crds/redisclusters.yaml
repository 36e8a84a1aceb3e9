# SPDX-License-Identifier: Apache-2.0
#
# packaging/generate reads the next line, which names the kinds of children.
# OLM's console shows: StatefulSet, Pod, Service, Secret, ConfigMap, PodDisruptionBudget
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: redisclusters.cache.example.com
  labels:
    app.kubernetes.io/name: mysqlop
spec:
  group: cache.example.com
  scope: Namespaced
  names:
    kind: RedisCluster
    listKind: RedisClusterList
    plural: redisclusters
    singular: rediscluster
    categories: [mysqlop]
  versions:
  - name: v1alpha1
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
    - {name: Ready, type: integer, jsonPath: .status.readyReplicas}
    - {name: Phase, type: string, jsonPath: .status.phase}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Version, type: string, jsonPath: .status.version, priority: 1}
    schema:
      openAPIV3Schema:
        description: >-
          A sharded Redis or Valkey. Cluster-aware clients start from the Service of the same name, with the password in
          the Secret <name>-secret. Replication is asynchronous, so a failover can lose the last writes.
        type: object
        x-kubernetes-validations:
        - rule: self.metadata.name.size() <= 45
          message: metadata.name must be at most 45 characters
        - rule: self.metadata.name.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')
          message: metadata.name names Services, so it must start with a letter and have no dots
        properties:
          apiVersion:
            description: cache.example.com/v1alpha1
            type: string
          kind:
            description: RedisCluster
            type: string
          metadata:
            type: object
          spec:
            description: >-
              The cluster that you want. Every field is optional. A change of version, image, resources, config or pod
              restarts the members one at a time.
            type: object
            default: {replicas: 6, replicasPerShard: 1}
            x-kubernetes-validations:
            # Numbers are spelt digit by digit, since the API server cannot bound the cost of a message with string().
            - rule: self.replicas >= 3 * (self.replicasPerShard + 1)
              fieldPath: .replicas
              messageExpression: >-
                [3 * (self.replicasPerShard + 1)].map(n, 'is too few for three shards; the nearest valid size is ' +
                  (n < 10 ? '' : '1') + '0123456789'.substring(n % 10, n % 10 + 1))[0]
              message: is too few for three shards
            - rule: self.replicas < 3 * (self.replicasPerShard + 1) || self.replicas % (self.replicasPerShard + 1) == 0
              fieldPath: .replicas
              messageExpression: >-
                [self.replicas - self.replicas % (self.replicasPerShard + 1)].map(a, [a + self.replicasPerShard + 1].map(b,
                  'does not divide into shards; the nearest valid sizes are ' +
                  (a < 100 ? '' : '1') + (a < 10 ? '' : '0123456789'.substring(a / 10 % 10, a / 10 % 10 + 1)) +
                  '0123456789'.substring(a % 10, a % 10 + 1) + ' and ' +
                  (b < 100 ? '' : '1') + (b < 10 ? '' : '0123456789'.substring(b / 10 % 10, b / 10 % 10 + 1)) +
                  '0123456789'.substring(b % 10, b % 10 + 1))[0])[0]
              message: does not divide into shards of replicasPerShard + 1 pods
            - rule: >-
                has(self.storageClassName) ? has(oldSelf.storageClassName) && self.storageClassName == oldSelf.storageClassName :
                !has(oldSelf.storageClassName)
              fieldPath: .storageClassName
              message: cannot be changed once the cluster exists, since volumes cannot move to another class
            properties:
              replicas:
                description: How many pods in all. It must divide into three or more shards of replicasPerShard + 1 pods.
                type: integer
                format: int32
                minimum: 1
                maximum: 120
                default: 6
              replicasPerShard:
                description: How many replicas each master has. With 0, a shard is down whenever its one pod is.
                type: integer
                format: int32
                minimum: 0
                maximum: 5
                default: 1
              version:
                description: >-
                  The tag of the stock redis image, in quotes: "7.4", "8.2.1". 7.0 or later, and not an earlier series than
                  the members run. Without it the cluster takes the operator's default, now 7.4, and keeps that.
                type: string
                maxLength: 32
                x-kubernetes-validations:
                - rule: self.matches('^[1-9][0-9]{0,2}([.](0|[1-9][0-9]{0,2})){0,2}$')
                  message: must be a version such as "7.4" or "8.2.1"; another kind of tag goes in spec.image
                - rule: "!self.matches('^[1-6]([.].*)?$')"
                  message: must be 7.0 or later
              image:
                description: >-
                  An image in place of the stock one that version names, such as valkey/valkey:9.1. It needs redis-server
                  and redis-cli, or valkey-server and valkey-cli if the last part of its name has "valkey" in it. The server
                  must be built with TLS.
                type: string
                maxLength: 512
                pattern: ^[A-Za-z0-9\[][A-Za-z0-9_.:/@\[\]-]*$
              imagePullSecrets:
                description: Secrets in this namespace with which to pull the images.
                type: array
                maxItems: 32
                items:
                  type: object
                  required: [name]
                  properties:
                    name:
                      description: The Secret's name.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
              storage:
                description: The size of each member's volume, 10Gi by default. Volumes grow to it, and never shrink.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('128Mi'))
                  message: must be a quantity of 128Mi or more, such as 10Gi
              storageClassName:
                description: The StorageClass of the volumes. Without it, the default StorageClass is used. It cannot be changed.
                type: string
                maxLength: 253
                pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
              resources:
                description: >-
                  The requests and limits of each member. If given, it replaces the whole default, which requests 100m and 256Mi
                  with a limit of 1Gi.
                type: object
                x-kubernetes-validations:
                - rule: >-
                    !has(self.requests) || !has(self.requests.cpu) ||
                    !has(self.limits) || !has(self.limits.cpu) ||
                    !quantity(string(self.requests.cpu)).isGreaterThan(quantity(string(self.limits.cpu)))
                  fieldPath: .requests.cpu
                  message: must not be above limits.cpu
                - rule: >-
                    !has(self.requests) || !has(self.requests.memory) ||
                    !has(self.limits) || !has(self.limits.memory) ||
                    !quantity(string(self.requests.memory)).isGreaterThan(quantity(string(self.limits.memory)))
                  fieldPath: .requests.memory
                  message: must not be above limits.memory
                - rule: >-
                    !has(self.requests) || !has(self.requests.ephemeral__dash__storage) ||
                    !has(self.limits) || !has(self.limits.ephemeral__dash__storage) ||
                    !quantity(string(self.requests.ephemeral__dash__storage)).isGreaterThan(quantity(string(self.limits.ephemeral__dash__storage)))
                  fieldPath: .requests.ephemeral-storage
                  message: must not be above limits.ephemeral-storage
                properties:
                  requests:
                    description: What is set aside for a member.
                    type: object
                    properties:
                      cpu: &cpu
                        description: Cores, such as 2, "0.5" or 500m.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('0'))
                          message: must be a quantity such as 2 or 500m
                      memory: &bytes
                        description: Bytes, such as 4Gi.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('0'))
                          message: must be a quantity such as 4Gi
                      ephemeral-storage: *bytes
                  limits:
                    description: The most that a member may use.
                    type: object
                    properties:
                      cpu: *cpu
                      memory:
                        description: Bytes, 64Mi or more. maxmemory is 60% of it, unless config says otherwise.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('64Mi'))
                          message: must be a quantity of 64Mi or more, such as 1Gi
                      ephemeral-storage: *bytes
              config:
                description: >-
                  Options as in redis.conf, such as maxmemory-policy. Put values such as "yes" in quotes. Those that set
                  addresses, files, accounts or membership are refused.
                type: object
                maxProperties: 100
                additionalProperties:
                  x-kubernetes-int-or-string: true
                  maxLength: 1024
                  pattern: ^[^\x00-\x1f\x7f]*$
                x-kubernetes-validations:
                - rule: self.all(k, k.matches('^[a-z][-a-z0-9_.]{0,79}$'))
                  messageExpression: >-
                    self.map(k, !k.matches('^[a-z][-a-z0-9_.]{0,79}$'), k + ' is not the lower-case name of an option')[0]
                  message: a key is not the lower-case name of an option
                # To reserve another option, edit redis_reserved_options in src/api/redis/cluster.c and run
                # packaging/generate.
                # BEGIN reserved options. Written by packaging/generate. Do not edit.
                - rule: "!self.exists(k, k.matches('^(aclfile|appenddirname|appendfilename|bind|cluster-allow-replica-migration|cluster-announce-.*|cluster-config-file|cluster-databases|cluster-enabled|cluster-port|daemonize|dbfilename|dir|include|(master|primary)(auth|user)|port|rename-command|(replica|slave)(of|-announce-.*)|requirepass|tls-.*|user)$'))"
                  messageExpression: "self.map(k, k.matches('^(aclfile|appenddirname|appendfilename|bind|cluster-allow-replica-migration|cluster-announce-.*|cluster-config-file|cluster-databases|cluster-enabled|cluster-port|daemonize|dbfilename|dir|include|(master|primary)(auth|user)|port|rename-command|(replica|slave)(of|-announce-.*)|requirepass|tls-.*|user)$'), k + ' is set by mysqlop')[0]"
                  message: "an option is set by mysqlop"
                # END reserved options.
                - rule: "!('appendonly' in self) || self['appendonly'] == dyn('yes')"
                  message: appendonly must stay "yes", since a member that restarts without its data empties its replicas
              pod:
                description: Settings for the members' pods.
                type: object
                properties:
                  labels:
                    description: Additional labels for the pods. Those that mysqlop or Kubernetes sets are refused.
                    type: object
                    maxProperties: 64
                    additionalProperties: &label-value
                      type: string
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                    x-kubernetes-validations:
                    - &key-rule
                      rule: >-
                        self.all(k, k.matches('^([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                      message: a key is not valid
                    - rule: >-
                        !self.exists(k, k.matches('^(cache|database)[.]example[.]com/') || k in ['app', 'app.kubernetes.io/name',
                          'app.kubernetes.io/instance', 'app.kubernetes.io/managed-by', 'controller-revision-hash',
                          'statefulset.kubernetes.io/pod-name', 'apps.kubernetes.io/pod-index'])
                      messageExpression: >-
                        self.map(k, k.matches('^(cache|database)[.]example[.]com/') || k in ['app', 'app.kubernetes.io/name',
                          'app.kubernetes.io/instance', 'app.kubernetes.io/managed-by', 'controller-revision-hash',
                          'statefulset.kubernetes.io/pod-name', 'apps.kubernetes.io/pod-index'],
                          k + ' is set by mysqlop or Kubernetes')[0]
                      message: a key is set by mysqlop or Kubernetes
                  annotations:
                    description: Additional annotations for the pods.
                    type: object
                    maxProperties: 64
                    additionalProperties:
                      type: string
                    x-kubernetes-validations:
                    - *key-rule
                    - rule: "!self.exists(k, k.startsWith('cache.example.com/'))"
                      message: keys under cache.example.com/ are set by mysqlop
                  # BEGIN fields of MySQLCluster's spec.pod. Written by packaging/generate. Do not edit.
                  nodeSelector: &node-selector
                    description: Labels that a member's node must have.
                    type: object
                    maxProperties: 64
                    additionalProperties: *label-value
                    x-kubernetes-validations: [*key-rule]
                  tolerations: &tolerations
                    description: Taints that members tolerate, as in a Pod.
                    type: array
                    maxItems: 64
                    items:
                      type: object
                      properties:
                        key: {type: string, description: The taint's key. Empty matches every key.}
                        operator: {type: string, enum: [Equal, Exists], description: Whether the value must match.}
                        value: {type: string, description: The taint's value.}
                        effect:
                          description: The taint's effect. Empty matches every effect.
                          type: string
                          enum: ["", NoSchedule, PreferNoSchedule, NoExecute]
                        tolerationSeconds:
                          description: How long a NoExecute taint is tolerated.
                          type: integer
                          format: int64
                  affinity: &affinity
                    description: As in a Pod. See `kubectl explain pod.spec.affinity`.
                    type: object
                    properties:
                      nodeAffinity:
                        description: Nodes that members need or prefer.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      podAffinity:
                        description: Pods that members run beside.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      podAntiAffinity:
                        description: Pods that members keep away from. It replaces the default spread over nodes and zones.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                  topologySpreadConstraints: &spread
                    description: As in a Pod. They replace the default, which spreads members over nodes and zones.
                    type: array
                    maxItems: 16
                    items:
                      type: object
                      required: [maxSkew, topologyKey, whenUnsatisfiable]
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        maxSkew: {type: integer, minimum: 1, description: How uneven the spread may be.}
                        topologyKey: {type: string, description: The node label whose values are spread over.}
                        whenUnsatisfiable:
                          description: What happens to a pod that would make the spread more uneven than maxSkew.
                          type: string
                          enum: [DoNotSchedule, ScheduleAnyway]
                  priorityClassName: &priority-class
                    description: The members' PriorityClass.
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                  serviceAccountName: &service-account
                    description: The members' ServiceAccount. Its token is not mounted.
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                  securityContext: &security-context
                    description: As in a Pod. It is merged into the default, in which members run as user and group 999.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      runAsUser: {type: integer, format: int64, minimum: 1, description: The user ID. It cannot be root.}
                      runAsGroup: {type: integer, format: int64, minimum: 0, description: The group ID.}
                      fsGroup: {type: integer, format: int64, minimum: 0, description: The group that owns the volume.}
                  # END fields of MySQLCluster's spec.pod.
              deletionPolicy:
                description: >-
                  What deleting the cluster does to its volumes and password. Retain, the default, keeps them, so that
                  applying it again brings back the data. Delete removes them.
                type: string
                enum: [Retain, Delete]
          status:
            description: The cluster as the operator last saw it.
            type: object
            properties:
              observedGeneration:
                description: The generation of the spec that this status describes.
                type: integer
                format: int64
              phase:
                description: Creating, Running, Scaling, Updating, Degraded or Failed. The conditions give the reason.
                type: string
              replicas:
                description: How many members have a pod.
                type: integer
                format: int32
              readyReplicas:
                description: How many members are ready.
                type: integer
                format: int32
              selector:
                description: The label selector of the members' pods, for the scale subresource.
                type: string
              version:
                description: The tag of the stock image. Upgrading the operator does not change it.
                type: string
              shards:
                description: Each master that answers and serves slots.
                type: array
                items:
                  type: object
                  properties:
                    master: {type: string, description: The member that takes the shard's writes.}
                    replicas: {type: array, items: {type: string}, description: The members that replicate from it.}
                    slots: {type: integer, format: int32, description: "How many of the 16,384 slots it serves."}
              members:
                description: The state of each member.
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string, description: The name of the member and of its pod.}
                    node: {type: string, description: The node that it runs on.}
                    role: {type: string, description: "Master, Replica, or Spare for one without slots."}
                    ready: {type: boolean, description: Whether it serves in its role.}
                    version: {type: string, description: The version of its server.}
                    message: {type: string, description: What is wrong with the member or what it is busy with.}
              conditions:
                description: >-
                  Ready: every slot is served. Healthy: all members are as specified. FailoverReady: would survive losing
                  any one node.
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
