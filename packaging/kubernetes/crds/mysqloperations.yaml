# SPDX-License-Identifier: Apache-2.0
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mysqloperations.database.example.com
  labels:
    app.kubernetes.io/name: mysqlop
spec:
  group: database.example.com
  scope: Namespaced
  names:
    kind: MySQLOperation
    listKind: MySQLOperationList
    plural: mysqloperations
    singular: mysqloperation
    categories: [mysqlop]
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Cluster, type: string, jsonPath: .spec.cluster}
    - {name: Type, type: string, jsonPath: .spec.type}
    - {name: Member, type: string, jsonPath: .spec.member}
    - {name: Phase, type: string, jsonPath: .status.phase}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Message, type: string, jsonPath: .status.message, priority: 1}
    schema:
      openAPIV3Schema:
        description: A request to a MySQLCluster. It runs once. A cluster runs one at a time, apart from Verify and Export.
        type: object
        required: [spec]
        x-kubernetes-validations:
        - rule: "!(self.spec.type in ['Verify', 'Export']) || self.metadata.name.size() <= 63"
          message: the name of a Verify or an Export has at most 63 characters, since its Job bears it as a label
        properties:
          apiVersion:
            description: database.example.com/v1
            type: string
          kind:
            description: MySQLOperation
            type: string
          metadata:
            type: object
          spec:
            description: What to do. It cannot be changed.
            type: object
            required: [cluster, type]
            x-kubernetes-validations:
            - rule: self == oldSelf
              message: an operation cannot be changed; create another
            - rule: "!(self.type in ['Promote', 'Rebuild']) || has(self.member)"
              fieldPath: .member
              reason: FieldValueRequired
              message: Promote and Rebuild need a member
            - rule: >-
                !has(self.member) || (self.member.startsWith(self.cluster + '-') &&
                self.member.substring(self.cluster.size()).matches('^-[0-8]$'))
              fieldPath: .member
              message: must be a member of spec.cluster, which is its name, a dash and a number from 0 to 8
            - rule: self.type != 'Promote' || (has(self.acceptDataLoss) && self.acceptDataLoss)
              fieldPath: .acceptDataLoss
              message: must be true, since Promote can lose acknowledged writes; Switchover loses none
            - rule: self.type in ['Promote', 'Cutover'] || !has(self.acceptDataLoss) || !self.acceptDataLoss
              fieldPath: .acceptDataLoss
              message: applies only to Promote and Cutover
            - rule: "!(self.type in ['Verify', 'Export', 'Cutover', 'Demote']) || !has(self.member)"
              fieldPath: .member
              message: does not apply to Verify, Export, Cutover and Demote
            - rule: self.type in ['Verify', 'Export'] || !has(self.backup)
              fieldPath: .backup
              message: applies only to Verify and Export
            - rule: self.type == 'Export' || (!has(self.time) && !has(self.beforeGTID))
              message: time and beforeGTID apply only to Export
            - rule: "!has(self.time) || !has(self.beforeGTID)"
              message: takes a time or a beforeGTID, not both
            properties:
              cluster:
                description: The name of a MySQLCluster in this namespace.
                type: string
                maxLength: 45
                pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
              type:
                description: >-
                  Switchover moves the primary and loses nothing. Promote makes a member primary even though it may lack
                  acknowledged writes, and cannot fence a primary that is unreachable. Rebuild erases a replica, and
                  clones it afresh. Restart replaces the members' pods in turn, with one switchover. Verify restores from
                  the backup store on scratch space, and checks the result. Export restores there for `mysqlopctl export`
                  to dump from, and is deleted 10 minutes after it has ended. Cutover opens a standby to writers, once
                  its source is read-only and all of it has been applied. Demote closes a cluster to writers, and makes it
                  a standby of its spec.source.
                type: string
                enum: [Switchover, Promote, Rebuild, Restart, Verify, Export, Cutover, Demote]
              member:
                description: >-
                  The member's pod name. A Switchover without one chooses the most suitable replica. A Restart without
                  one restarts every member, and updates them to the operator's current agent.
                type: string
                maxLength: 63
              acceptDataLoss:
                description: >-
                  Must be true for Promote, to show that you accept the loss. For Cutover, go on without the last
                  transactions of a source that is gone. A source that is seen to take writes still stops the cutover.
                type: boolean
              backup:
                description: >-
                  For Verify, the backup to prove in place of the newest. For Export, the backup to start from, on which no
                  binlogs are replayed unless there is a time or a beforeGTID.
                type: string
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
              time:
                description: For Export, what was committed by this time, in RFC 3339 with any offset. By default the latest point.
                type: string
                maxLength: 64
              beforeGTID:
                description: For Export, all up to just before this transaction.
                type: string
                maxLength: 128
          status:
            description: The progress of the operation.
            type: object
            properties:
              observedGeneration:
                description: The generation of the spec that this status describes.
                type: integer
                format: int64
              phase:
                description: Pending, Running, Succeeded or Failed. The last two are final.
                type: string
              reason:
                description: A one-word reason for the phase.
                type: string
              message:
                description: What it waits for, or how it ended.
                type: string
              member:
                description: The member that it acts on.
                type: string
              epoch:
                description: The epoch of the cluster's topology record when it succeeded.
                type: integer
                format: int64
              claimUID:
                description: The UID of the volume claim that a Rebuild replaces. No other claim is deleted.
                type: string
              progress:
                description: How much of a Restart is done, in per cent.
                type: integer
                format: int32
              podUIDs:
                description: The UIDs of the pods that a Restart replaces.
                type: array
                maxItems: 9
                items: {type: string}
              jobUID:
                description: The UID of the Job of a Verify or an Export. No second one is started.
                type: string
              pod:
                description: That Job's pod, while it runs.
                type: string
              startTime:
                description: When it started to run.
                type: string
                format: date-time
              completionTime:
                description: When it succeeded or failed.
                type: string
                format: date-time
              conditions:
                description: The phase as a standard condition, for `kubectl wait`.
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
