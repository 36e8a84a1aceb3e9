# Written by packaging/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mysqlusers.database.example.com
  labels:
    app.kubernetes.io/name: mysqlop
spec:
  group: database.example.com
  scope: Namespaced
  names:
    kind: MySQLUser
    listKind: MySQLUserList
    plural: mysqlusers
    singular: mysqluser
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
    - name: Account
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
        description: 'An account in a MySQLCluster, with exactly the privileges that are listed here. Secret <name>-connection holds all that an application needs to connect: type, host, readHost, port, username, password, database, uri, ca.crt and public-key.pem.'
        type: object
        required:
        - spec
        x-kubernetes-validations:
        - rule: 'self.metadata.name.size() <= (has(self.spec.name) ? 63 : 32)'
          message: metadata.name must have at most 63 characters, and at most 32 if there is no spec.name
        - rule: '!(has(self.spec.name) ? self.spec.name : self.metadata.name).matches(r"(?i)^(root$|mysqlop-|mysql[.])")'
          fieldPath: .spec.name
          message: root, and names that start with "mysqlop-" or "mysql.", are reserved
        properties:
          apiVersion:
            description: database.example.com/v1
            type: string
          kind:
            description: MySQLUser
            type: string
          metadata:
            type: object
          spec:
            description: The account as it should be.
            type: object
            required:
            - cluster
            x-kubernetes-validations:
            - rule: has(self.name) == has(oldSelf.name) && (!has(self.name) || self.name == oldSelf.name)
              fieldPath: .name
              message: cannot be changed; create another MySQLUser
            - rule: self.host == oldSelf.host
              fieldPath: .host
              message: cannot be changed; create another MySQLUser
            - rule: '!has(self.passwordSecret) || !has(self.passwordHashSecret)'
              fieldPath: .passwordHashSecret
              message: cannot be set together with passwordSecret
            properties:
              cluster:
                description: The name of a MySQLCluster in this namespace. It can change, as when moving to a restored cluster. Once the account works there, it is locked in the cluster that was left, and its sessions there are ended.
                type: string
                maxLength: 45
                pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
              name:
                description: The user name in MySQL, by default the name of this resource. It cannot be changed.
                type: string
                minLength: 1
                maxLength: 32
                x-kubernetes-validations:
                - rule: '!self.matches(r"^ | $|[\x00-\x1f\x7f\x{10000}-\x{10ffff}]")'
                  message: must have no control character, none beyond U+FFFF, and no space at either end
              host:
                description: The addresses that the account may connect from, such as 10.42.% or 10.42.0.0/16. Host names are not looked up. It cannot be changed.
                type: string
                maxLength: 255
                pattern: ^[-A-Za-z0-9_%.:/]+$
                default: '%'
              passwordSecret:
                description: 'A Secret in this namespace that holds the password: 1 to 256 bytes of UTF-8, taken exactly. After a change, the old password stays valid for spec.oldPasswordLifetime. Without a Secret, a password is generated and kept in the connection Secret.'
                type: object
                required:
                - name
                properties:
                  name:
                    description: The Secret's name.
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                  key:
                    description: The key that holds the password.
                    type: string
                    maxLength: 253
                    pattern: ^[-._a-zA-Z0-9]+$
                    default: password
              passwordHashSecret:
                description: 'In place of passwordSecret, a Secret that holds the password''s hash: mysql.user''s authentication_string, as it is or in hex. The connection Secret then has no password and no uri. A change of the hash ends the old password at once.'
                type: object
                required:
                - name
                properties:
                  name:
                    description: The Secret's name.
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                  key:
                    description: The key that holds the hash.
                    type: string
                    maxLength: 253
                    pattern: ^[-._a-zA-Z0-9]+$
                    default: hash
              oldPasswordLifetime:
                description: How long the old password stays valid after a change, from 0s to 365d. 24h by default. It also applies to a change that has already been made, so 0s ends a password that has leaked.
                type: string
                maxLength: 24
                pattern: ^([0-9]{1,6}[smhd])+$
              adopt:
                description: Lets this resource take over an account that exists with another password, and replace that password. Without it, such an account is left as it is.
                type: boolean
              roles:
                description: All of the account's roles, which are active from each login on. Any others are revoked. Each must exist with the host %, as CREATE ROLE makes it.
                type: array
                maxItems: 64
                items:
                  type: string
                  minLength: 1
                  maxLength: 32
                  x-kubernetes-validations:
                  - rule: '!self.matches(r"^ | $|[\x00-\x1f\x7f\x{10000}-\x{10ffff}]")'
                    message: must have no control character, none beyond U+FFFF, and no space at either end
                  - rule: '!self.matches(r"(?i)^(root$|mysqlop-|mysql[.])")'
                    message: root, and names that start with "mysqlop-" or "mysql.", are reserved
              database:
                description: The database that the connection Secret names. If there is no spec.grants, the account gets ALL on it. A MySQLDatabase creates it.
                type: string
                minLength: 1
                maxLength: 64
                x-kubernetes-validations:
                - rule: '!self.matches(r"^ | $|[\x00-\x1f\x7f\x{10000}-\x{10ffff}]")'
                  message: must have no control character, none beyond U+FFFF, and no space at either end
              grants:
                description: All of the account's privileges. Any others are revoked.
                type: array
                maxItems: 128
                items:
                  type: object
                  required:
                  - database
                  - privileges
                  x-kubernetes-validations:
                  - rule: self.database != '*' || !has(self.table) || self.table == '*'
                    fieldPath: .table
                    message: needs the name of its database
                  - rule: self.database != 'mysql' || self.privileges.all(p, p.matches('(?i)^SELECT$'))
                    fieldPath: .privileges
                    message: only SELECT can be granted on the database mysql
                  properties:
                    database:
                      description: A database's exact name, in which % and _ are not wildcards, or "*" for all.
                      type: string
                      minLength: 1
                      maxLength: 64
                      x-kubernetes-validations:
                      - rule: '!self.matches(r"^ | $|[\x00-\x1f\x7f\x{10000}-\x{10ffff}]")'
                        message: must have no control character, none beyond U+FFFF, and no space at either end
                    table:
                      description: One table or view, which must exist. Without it, or with "*", the whole database.
                      type: string
                      minLength: 1
                      maxLength: 64
                      x-kubernetes-validations:
                      - rule: '!self.matches(r"^ | $|[\x00-\x1f\x7f\x{10000}-\x{10ffff}]")'
                        message: must have no control character, none beyond U+FFFF, and no space at either end
                    privileges:
                      description: Such as SELECT, INSERT or "GRANT OPTION". ALL is all that root has at this level, without GRANT OPTION, RELOAD, REPLICATION SLAVE and BACKUP_ADMIN. What root lacks, such as SUPER or FILE, is refused.
                      type: array
                      minItems: 1
                      maxItems: 32
                      items:
                        type: string
                        maxLength: 32
                        x-kubernetes-validations:
                        - rule: self.upperAscii() in ['ALL', 'ALL PRIVILEGES', 'SELECT', 'INSERT', 'UPDATE', 'DELETE', 'CREATE', 'DROP', 'ALTER', 'INDEX', 'REFERENCES', 'CREATE VIEW', 'SHOW VIEW', 'TRIGGER', 'GRANT OPTION', 'CREATE TEMPORARY TABLES', 'LOCK TABLES', 'CREATE ROUTINE', 'ALTER ROUTINE', 'EXECUTE', 'EVENT', 'CREATE TABLESPACE', 'SHOW DATABASES', 'PROCESS', 'REPLICATION CLIENT', 'CREATE USER', 'CREATE ROLE', 'DROP ROLE', 'ROLE_ADMIN', 'APPLICATION_PASSWORD_ADMIN', 'SHOW_ROUTINE', 'XA_RECOVER_ADMIN', 'RELOAD', 'REPLICATION SLAVE', 'BACKUP_ADMIN']
                          message: is not a privilege that root has
              binlogReader:
                description: Lets the account read the binlog, as Debezium, mysqlbinlog and outside replicas do. It adds REPLICATION SLAVE, REPLICATION CLIENT, RELOAD and SHOW DATABASES on "*". With neither spec.grants nor spec.database, it also adds SELECT and LOCK TABLES on "*", for a snapshot. The binlog has the changes of every database, whatever the account's other privileges are.
                type: boolean
              authPlugin:
                description: By default caching_sha2_password, or the plugin that made the hash. mysql_native_password is off in MySQL 8.4 unless config.parameters turns it on, and gone from 9.0.
                type: string
                enum:
                - caching_sha2_password
                - mysql_native_password
                - sha256_password
              maxConnections:
                description: The most connections that the account may have to each member. 0 or none is no limit.
                type: integer
                format: int32
                minimum: 0
              deletionPolicy:
                description: Delete drops the account when this resource is deleted, or locks it if it is the definer of a view, routine, trigger or event. Retain leaves it, and its connection Secret.
                type: string
                enum:
                - Retain
                - Delete
                default: Delete
          status:
            description: Whether the spec has been applied to MySQL.
            type: object
            properties:
              observedGeneration:
                description: The generation of the spec that this status describes.
                type: integer
                format: int64
              name:
                description: The account's name in MySQL.
                type: string
              cluster:
                description: The cluster in which this resource, and no other, manages the account.
                type: string
              leaving:
                description: Former clusters in which the account has yet to be locked.
                type: array
                items:
                  type: string
              predecessor:
                description: The MySQLUser that manages the same account, and from which this one would inherit it.
                type: string
              oldPasswordExpires:
                description: When the old password ends. Absent if there is none.
                type: string
                format: date-time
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
