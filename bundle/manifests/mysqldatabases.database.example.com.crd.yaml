# Written by packaging/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mysqldatabases.database.example.com
  labels:
    app.kubernetes.io/name: mysqlop
spec:
  group: database.example.com
  scope: Namespaced
  names:
    kind: MySQLDatabase
    listKind: MySQLDatabaseList
    plural: mysqldatabases
    singular: mysqldatabase
    categories:
    - mysqlop
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Cluster
      type: string
      jsonPath: .spec.cluster
    - name: Database
      type: string
      jsonPath: .status.name
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      priority: 1
    schema:
      openAPIV3Schema:
        description: A database (a schema) in a MySQLCluster. It is created if it is missing, and taken over if it is there.
        type: object
        required:
        - spec
        x-kubernetes-validations:
        - rule: has(self.spec.name) || self.metadata.name.size() <= 64
          message: without spec.name, metadata.name names the database and must have at most 64 characters
        - rule: '!(has(self.spec.name) ? self.spec.name : self.metadata.name).matches( r"(?i)^(mysql|sys|information_schema|performance_schema)$")'
          fieldPath: .spec.name
          message: must not be one of MySQL's own databases
        properties:
          apiVersion:
            description: database.example.com/v1
            type: string
          kind:
            description: MySQLDatabase
            type: string
          metadata:
            type: object
          spec:
            description: The database as it should be.
            type: object
            required:
            - cluster
            x-kubernetes-validations:
            - rule: has(self.name) == has(oldSelf.name) && (!has(self.name) || self.name == oldSelf.name)
              fieldPath: .name
              message: cannot be changed; create another MySQLDatabase
            properties:
              cluster:
                description: The name of a MySQLCluster in this namespace. It can change, as when moving to a restored cluster. The database then stays as it is in the cluster that was left.
                type: string
                maxLength: 45
                pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
              name:
                description: The database's name in MySQL, by default that of this resource. It cannot be changed.
                type: string
                minLength: 1
                maxLength: 64
                x-kubernetes-validations:
                - rule: '!self.matches(r"^ | $|[\x00-\x1f\x7f\x{10000}-\x{10ffff}]")'
                  message: must have no control character, none beyond U+FFFF, and no space at either end
              characterSet:
                description: The default for new tables, such as utf8mb4. Without it, a new database gets the server's and an existing one keeps its own.
                type: string
                maxLength: 64
                pattern: ^[A-Za-z0-9_]+$
              collation:
                description: The default for new tables, such as utf8mb4_bin. It must belong to the character set.
                type: string
                maxLength: 64
                pattern: ^[A-Za-z0-9_]+$
              deletionPolicy:
                description: Retain leaves the database when this resource is deleted. Delete drops it, with all its data.
                type: string
                enum:
                - Retain
                - Delete
                default: Retain
          status:
            description: Whether the spec has been applied to MySQL.
            type: object
            properties:
              observedGeneration:
                description: The generation of the spec that this status describes.
                type: integer
                format: int64
              name:
                description: The database's name in MySQL.
                type: string
              cluster:
                description: The cluster in which this resource, and no other, manages the database.
                type: string
              conditions:
                description: Ready says whether MySQL has it as specified, and if not, why.
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
                items:
                  type: object
                  required:
                  - type
                  - status
                  properties:
                    type:
                      type: string
                      description: The name of the condition.
                    status:
                      type: string
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      description: Whether the condition is met.
                    reason:
                      type: string
                      description: A one-word reason for the status.
                    message:
                      type: string
                      description: The reason in full, and what to do about it.
                    lastTransitionTime:
                      type: string
                      format: date-time
                      description: When status last changed.
                    observedGeneration:
                      type: integer
                      format: int64
                      description: The generation it was set for.
