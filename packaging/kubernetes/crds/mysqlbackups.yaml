# SPDX-License-Identifier: Apache-2.0
#
# packaging/generate reads the next line, which names the kinds of children.
# OLM's console shows: Job
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mysqlbackups.database.example.com
  labels:
    app.kubernetes.io/name: mysqlop
spec:
  group: database.example.com
  scope: Namespaced
  names:
    kind: MySQLBackup
    listKind: MySQLBackupList
    plural: mysqlbackups
    singular: mysqlbackup
    categories: [mysqlop]
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Cluster, type: string, jsonPath: .spec.cluster}
    - {name: Phase, type: string, jsonPath: .status.phase}
    - {name: Verified, type: boolean, jsonPath: .status.verified}
    - {name: Size, type: integer, jsonPath: .status.size}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Location, type: string, jsonPath: .status.location, priority: 1}
    - {name: Message, type: string, jsonPath: .status.message, priority: 1}
    schema:
      openAPIV3Schema:
        description: >-
          One backup of a MySQLCluster. Create one to take a backup now; the operator makes one for each scheduled
          backup. It is deleted when retention removes the backup from the store.
        type: object
        required: [spec]
        x-kubernetes-validations:
        - rule: self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')
          message: metadata.name names a Job, so it must be at most 63 characters and have no dots
        properties:
          apiVersion:
            description: database.example.com/v1
            type: string
          kind:
            description: MySQLBackup
            type: string
          metadata:
            type: object
          spec:
            description: What to back up. It cannot be changed.
            type: object
            required: [cluster]
            x-kubernetes-validations:
            - rule: self == oldSelf
              message: a backup cannot be changed; create another
            properties:
              cluster:
                description: The name of a MySQLCluster in this namespace, with backup.enabled.
                type: string
                maxLength: 45
                pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
          status:
            description: The progress of the backup, and what it holds.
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
              startTime:
                description: When it started to run.
                type: string
                format: date-time
              completionTime:
                description: When it succeeded or failed.
                type: string
                format: date-time
              time:
                description: The point in time of the data in the backup.
                type: string
                format: date-time
              size:
                description: The size of the backup in the store, in bytes.
                type: integer
                format: int64
              dataSize:
                description: The size of the data once restored, in bytes.
                type: integer
                format: int64
              gtids:
                description: The GTIDs that the backup holds. Left out if the set is very long.
                type: string
              verified:
                description: Whether mysqld has been started on the copy, and neither a check of the copy nor a drill has found a fault.
                type: boolean
              pages:
                description: How many InnoDB pages had their checksums checked. Left out if the backup checked none.
                type: integer
                format: int64
              damagedMembers:
                description: >-
                  The members whose copies were damaged. If the backup has succeeded from another member, the
                  operator rebuilds them. Otherwise it erases nothing.
                type: array
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string, description: The name of the member.}
                    volume: {type: string, description: "The ID of the volume that it had, as in status.topology."}
                    message: {type: string, description: The first damage that was found.}
              serverVersion:
                description: The version of the mysqld that it was taken from.
                type: string
              donor:
                description: The member that it was taken from.
                type: string
              location:
                description: The store that it is in, as s3://bucket/prefix or volume:claim.
                type: string
              sourceID:
                description: The cluster's folder in that store, for restore.sourceID.
                type: string
              jobUID:
                description: The UID of the Job that takes the backup. No second Job is started.
                type: string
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
