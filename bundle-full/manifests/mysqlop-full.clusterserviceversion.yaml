# Written by packaging/generate. Do not edit.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  labels:
    operatorframework.io/arch.amd64: supported
    operatorframework.io/os.linux: supported
  annotations:
    capabilities: Full Lifecycle
    categories: Database
    createdAt: '2026-12-25T00:00:00Z'
    description: Replicated MySQL that fails over in seconds and loses no acknowledged write
    repository: https://example.com/mysqlop
    support: mysqlop maintainers
    containerImage: localhost/mysqlop:0.1.0
    alm-examples: |-
      [
        {
          "apiVersion": "database.example.com/v1",
          "kind": "MySQLBackup",
          "metadata": {
            "name": "before-the-migration"
          },
          "spec": {
            "cluster": "my-db"
          }
        },
        {
          "apiVersion": "database.example.com/v1",
          "kind": "MySQLCluster",
          "metadata": {
            "name": "my-db"
          },
          "spec": {
            "replicas": 3,
            "version": "8.0",
            "storage": "500Gi",
            "backup": {
              "enabled": true,
              "schedule": "0 2 * * *"
            }
          }
        },
        {
          "apiVersion": "database.example.com/v1",
          "kind": "MySQLDatabase",
          "metadata": {
            "name": "shop"
          },
          "spec": {
            "cluster": "my-db",
            "characterSet": "utf8mb4"
          }
        },
        {
          "apiVersion": "database.example.com/v1",
          "kind": "MySQLOperation",
          "metadata": {
            "name": "my-db-switchover"
          },
          "spec": {
            "cluster": "my-db",
            "type": "Switchover",
            "member": "my-db-1"
          }
        },
        {
          "apiVersion": "database.example.com/v1",
          "kind": "MySQLUser",
          "metadata": {
            "name": "shop"
          },
          "spec": {
            "cluster": "my-db",
            "database": "shop",
            "grants": [
              {
                "database": "shop",
                "privileges": [
                  "SELECT",
                  "INSERT",
                  "UPDATE",
                  "DELETE"
                ]
              }
            ]
          }
        },
        {
          "apiVersion": "cache.example.com/v1alpha1",
          "kind": "RedisCluster",
          "metadata": {
            "name": "my-cache"
          },
          "spec": {
            "replicas": 6,
            "version": "7.4"
          }
        },
        {
          "apiVersion": "app.mycompany.io/v1",
          "kind": "WebApp",
          "metadata": {
            "name": "shop"
          },
          "spec": {
            "image": "nginx:alpine",
            "replicas": 2,
            "port": 80,
            "ingress": {
              "host": "shop.example.com"
            },
            "database": {
              "user": "shop"
            },
            "env": [
              {
                "name": "REDIS_HOST",
                "value": "shop-cache"
              },
              {
                "name": "REDIS_PASSWORD",
                "valueFrom": {
                  "secretKeyRef": {
                    "name": "shop-cache-secret",
                    "key": "password"
                  }
                }
              }
            ]
          }
        },
        {
          "apiVersion": "app.mycompany.io/v1",
          "kind": "Application",
          "metadata": {
            "name": "by-image"
          },
          "spec": {
            "image": "nginx:alpine",
            "enabled": true
          }
        }
      ]
  name: mysqlop-full.v0.1.0
spec:
  description: |
    MySQL is a relational database. mysqlop runs it from the stock `mysql` image, as a primary with
    semi-synchronous replicas.

    ## What the operator does

    - Fails over in seconds, and stays closed where it cannot prove that no acknowledged write would be lost.
    - Scales, reconfigures and upgrades under load, with at most one switchover.
    - Takes backups that it has proven to open, to a volume or S3, and restores to any second.
    - Keeps databases, accounts and certificates as they are declared.
    - Runs Redis clusters and web applications. Install this package or `mysqlop`, but not both.

    ## Before you install it

    - There must be a storage class, and three nodes for a cluster to survive the loss of any one.
    - Members run as user 999. Where the platform assigns user IDs, set `spec.pod.securityContext` and
      `spec.backup.pod.securityContext` to one from the namespace's range.
  keywords:
  - mysql
  - database
  - sql
  - replication
  - failover
  - backup
  maturity: alpha
  minKubeVersion: 1.29.0
  provider:
    name: mysqlop
  maintainers:
  - name: mysqlop maintainers
    email: mysqlop@example.com
  links:
  - name: Source and documentation
    url: https://example.com/mysqlop
  installModes:
  - type: OwnNamespace
    supported: true
  - type: SingleNamespace
    supported: true
  - type: MultiNamespace
    supported: true
  - type: AllNamespaces
    supported: true
  displayName: mysqlop for MySQL, Redis and web apps
  version: 0.1.0
  icon:
  - mediatype: image/svg+xml
    base64data: PHN2ZyB4bWxucz0iaHR0cDovL3d3dy53My5vcmcvMjAwMC9zdmciIHZpZXdCb3g9IjAgMCA2NCA2NCIgd2lkdGg9IjI1NiIgaGVpZ2h0PSIyNTYiPgo8cmVjdCB3aWR0aD0iNjQiIGhlaWdodD0iNjQiIHJ4PSIxMiIgZmlsbD0iIzE0NDE1YyIvPgo8cGF0aCBkPSJNMzIgMjQgMTcgNDJNMzIgMjRsMTUgMTgiIHN0cm9rZT0iIzhmYjhjZiIgc3Ryb2tlLXdpZHRoPSIyLjUiLz4KPGcgc3Ryb2tlPSIjMTQ0MTVjIiBzdHJva2Utd2lkdGg9IjEuNSI+CjxwYXRoIGQ9Ik0yMiAxMnYxNGMwIDUgMjAgNSAyMCAwVjEyIiBmaWxsPSIjZjJhNTQxIi8+PGVsbGlwc2UgY3g9IjMyIiBjeT0iMTIiIHJ4PSIxMCIgcnk9IjMuOCIgZmlsbD0iI2Y4Y2Q5MiIvPgo8cGF0aCBkPSJNOCA0MHYxMmMwIDQuNTAwIDE4IDQuNTAwIDE4IDBWNDBNMzggNDB2MTJjMCA0LjUwMCAxOCA0LjUwMCAxOCAwVjQwIiBmaWxsPSIjY2ZlM2VlIi8+CjxlbGxpcHNlIGN4PSIxNyIgY3k9IjQwIiByeD0iOSIgcnk9IjMuNCIgZmlsbD0iI2ZmZiIvPjxlbGxpcHNlIGN4PSI0NyIgY3k9IjQwIiByeD0iOSIgcnk9IjMuNCIgZmlsbD0iI2ZmZiIvPgo8L2c+Cjwvc3ZnPgo=
  customresourcedefinitions:
    owned:
    - name: mysqlbackups.database.example.com
      version: v1
      kind: MySQLBackup
      displayName: MySQL Backup
      description: One backup of a MySQLCluster. Create one to take a backup now; the operator makes one for each scheduled backup. It is deleted when retention removes the backup from the store.
      resources:
      - kind: Job
        name: ''
        version: v1
      specDescriptors:
      - path: cluster
        displayName: Cluster
        description: The name of a MySQLCluster in this namespace, with backup.enabled.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      statusDescriptors:
      - path: phase
        displayName: Phase
        description: Pending, Running, Succeeded or Failed. The last two are final.
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.phase
      - path: message
        displayName: Message
        description: What it waits for, or how it ended.
        x-descriptors:
        - urn:alm:descriptor:text
      - path: conditions
        displayName: Conditions
        description: The phase as a standard condition, for `kubectl wait`.
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
    - name: mysqlclusters.database.example.com
      version: v1
      kind: MySQLCluster
      displayName: MySQL Cluster
      description: 'A replicated MySQL database: one primary, and replicas that take over from it without losing an acknowledged write. Clients write through the Service of the same name, and read through <name>-ro.'
      resources:
      - kind: StatefulSet
        name: ''
        version: v1
      - kind: Pod
        name: ''
        version: v1
      - kind: Service
        name: ''
        version: v1
      - kind: Secret
        name: ''
        version: v1
      - kind: PodDisruptionBudget
        name: ''
        version: v1
      - kind: CronJob
        name: ''
        version: v1
      - kind: Deployment
        name: ''
        version: v1
      - kind: DaemonSet
        name: ''
        version: v1
      specDescriptors:
      - path: replicas
        displayName: Replicas
        description: How many members, the primary included, from 1 to 9. Three survive the loss of any one.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:podCount
      - path: version
        displayName: Version
        description: 'The tag of the stock mysql image, in quotes: "8.0", "8.0.35", "8.4". 8.0.26 or later. Without it the cluster takes the operator''s default, now 8.4, and keeps that. A newer one upgrades the members in turn, along the path 8.0, 8.4, 9.7, 26.x. There is no downgrade.'
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - path: image
        displayName: Image
        description: An image of the same MySQL version to use instead of the stock one. A change restarts the members in turn.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - path: imagePullSecrets
        displayName: Image Pull Secrets
        description: Secrets in this namespace with which to pull the images.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: storage
        displayName: Storage
        description: The size of each member's volume, 100Gi by default. It can grow, and cannot shrink.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: storageClassName
        displayName: Storage Class Name
        description: The StorageClass of the volumes. Without it, the default StorageClass is used. It cannot be changed.
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes:StorageClass
      - path: resources
        displayName: Resources
        description: The requests and limits of each member. If given, it replaces the whole default, which requests 500m and 1Gi with limits of 2 and 4Gi. A change restarts the members in turn.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:resourceRequirements
      - path: config
        displayName: Config
        description: mysqld's settings. A change is applied at run time if MySQL allows it, and otherwise restarts the members in turn.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: durability
        displayName: Durability
        description: 'What a commit waits for. Required: until enough replicas have it to survive a failover, however long that takes. Preferred: the same, but while replicas are missing, the primary records that and carries on with fewer, or with none. Fsync: as Required, and replicas sync it to disk before they acknowledge it. The default is Required, or Preferred with two members.'
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:Required
        - urn:alm:descriptor:com.tectonic.ui:select:Preferred
        - urn:alm:descriptor:com.tectonic.ui:select:Fsync
      - path: failover
        displayName: Failover
        description: Replacing a primary that has failed.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: service
        displayName: Service
        description: The Services <name> and <name>-ro. readService can set other values for the second.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: readService
        displayName: Read Service
        description: The Service <name>-ro alone. A field that is not set here is taken from service, except for nodePort.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: init
        displayName: Init
        description: SQL that a new cluster runs once, as root, before it is first Ready. Each key is a script, and they run in the order of their names. It is ignored for a restore or a seed, and once the cluster has data. A change restarts the members in turn.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: pod
        displayName: Pod
        description: Settings for the members' pods. A change restarts the members in turn.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: router
        displayName: Router
        description: A TCP forwarder on each node, to which the Services <name> and <name>-ro then lead. It ends its clients' connections to a lost member at once, so that they need no time-outs. MySQL then sees the router's address in place of the client's.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: tls
        displayName: Tls
        description: TLS for clients. It is always offered, and no change here restarts a member.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: backup
        displayName: Backup
        description: Scheduled, verified backups, and an archive of the binlogs for point-in-time recovery.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: restore
        displayName: Restore
        description: Start with the data of a backup, by default the latest point in spec.backup.store. It is ignored once the cluster has data, and may then be removed.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: source
        displayName: Source
        description: A MySQL server outside this cluster. A new cluster copies its data and then follows it as a read-only standby, until a Cutover. On a cluster that takes writes it does nothing until a Demote. No change here restarts a member.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: paused
        displayName: Paused
        description: Make no changes and do not fail over, but keep updating the status. The annotation database.example.com/paused, which `mysqlopctl pause` sets, does the same.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - path: stopped
        displayName: Stopped
        description: Run no pods, and keep the volumes. Setting it back to false starts the cluster again.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - path: deletionPolicy
        displayName: Deletion Policy
        description: What deleting the cluster does to its volumes and credentials. Retain, the default, keeps them, so that applying it again brings back the data. Delete removes them.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:Retain
        - urn:alm:descriptor:com.tectonic.ui:select:Delete
      statusDescriptors:
      - path: phase
        displayName: Phase
        description: Creating, Restoring, Seeding, Running, Standby, Scaling, Updating, Stopped, Degraded or Failed. The conditions give the reason.
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.phase
      - path: readyReplicas
        displayName: Ready Replicas
        description: How many members are ready.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:podCount
      - path: primary
        displayName: Primary
        description: The member that takes writes, or that follows a standby's source.
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes:Pod
      - path: conditions
        displayName: Conditions
        description: 'Ready: takes writes through its Service. Healthy: all members are as specified. FailoverReady: would survive losing the primary''s node. BackedUp: has a current backup.'
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
    - name: mysqldatabases.database.example.com
      version: v1
      kind: MySQLDatabase
      displayName: MySQL Database
      description: A database (a schema) in a MySQLCluster. It is created if it is missing, and taken over if it is there.
      resources: []
      specDescriptors:
      - path: cluster
        displayName: Cluster
        description: The name of a MySQLCluster in this namespace. It can change, as when moving to a restored cluster. The database then stays as it is in the cluster that was left.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - path: name
        displayName: Name
        description: The database's name in MySQL, by default that of this resource. It cannot be changed.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - path: characterSet
        displayName: Character Set
        description: The default for new tables, such as utf8mb4. Without it, a new database gets the server's and an existing one keeps its own.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - path: collation
        displayName: Collation
        description: The default for new tables, such as utf8mb4_bin. It must belong to the character set.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - path: deletionPolicy
        displayName: Deletion Policy
        description: Retain leaves the database when this resource is deleted. Delete drops it, with all its data.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:Retain
        - urn:alm:descriptor:com.tectonic.ui:select:Delete
      statusDescriptors:
      - path: conditions
        displayName: Conditions
        description: Ready says whether MySQL has it as specified, and if not, why.
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
    - name: mysqloperations.database.example.com
      version: v1
      kind: MySQLOperation
      displayName: MySQL Operation
      description: A request to a MySQLCluster. It runs once. A cluster runs one at a time, apart from Verify and Export.
      resources: []
      specDescriptors:
      - path: cluster
        displayName: Cluster
        description: The name of a MySQLCluster in this namespace.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - path: type
        displayName: Type
        description: Switchover moves the primary and loses nothing. Promote makes a member primary even though it may lack acknowledged writes, and cannot fence a primary that is unreachable. Rebuild erases a replica, and clones it afresh. Restart replaces the members' pods in turn, with one switchover. Verify restores from the backup store on scratch space, and checks the result. Export restores there for `mysqlopctl export` to dump from, and is deleted 10 minutes after it has ended. Cutover opens a standby to writers, once its source is read-only and all of it has been applied. Demote closes a cluster to writers, and makes it a standby of its spec.source.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:Switchover
        - urn:alm:descriptor:com.tectonic.ui:select:Promote
        - urn:alm:descriptor:com.tectonic.ui:select:Rebuild
        - urn:alm:descriptor:com.tectonic.ui:select:Restart
        - urn:alm:descriptor:com.tectonic.ui:select:Verify
        - urn:alm:descriptor:com.tectonic.ui:select:Export
        - urn:alm:descriptor:com.tectonic.ui:select:Cutover
        - urn:alm:descriptor:com.tectonic.ui:select:Demote
      - path: member
        displayName: Member
        description: The member's pod name. A Switchover without one chooses the most suitable replica. A Restart without one restarts every member, and updates them to the operator's current agent.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - path: acceptDataLoss
        displayName: Accept Data Loss
        description: Must be true for Promote, to show that you accept the loss. For Cutover, go on without the last transactions of a source that is gone. A source that is seen to take writes still stops the cutover.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - path: backup
        displayName: Backup
        description: For Verify, the backup to prove in place of the newest. For Export, the backup to start from, on which no binlogs are replayed unless there is a time or a beforeGTID.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - path: time
        displayName: Time
        description: For Export, what was committed by this time, in RFC 3339 with any offset. By default the latest point.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - path: beforeGTID
        displayName: Before GTID
        description: For Export, all up to just before this transaction.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      statusDescriptors:
      - path: phase
        displayName: Phase
        description: Pending, Running, Succeeded or Failed. The last two are final.
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.phase
      - path: message
        displayName: Message
        description: What it waits for, or how it ended.
        x-descriptors:
        - urn:alm:descriptor:text
      - path: conditions
        displayName: Conditions
        description: The phase as a standard condition, for `kubectl wait`.
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
    - name: mysqlusers.database.example.com
      version: v1
      kind: MySQLUser
      displayName: MySQL User
      description: 'An account in a MySQLCluster, with exactly the privileges that are listed here. Secret <name>-connection holds all that an application needs to connect: type, host, readHost, port, username, password, database, uri, ca.crt and public-key.pem.'
      resources:
      - kind: Secret
        name: ''
        version: v1
      specDescriptors:
      - path: cluster
        displayName: Cluster
        description: The name of a MySQLCluster in this namespace. It can change, as when moving to a restored cluster. Once the account works there, it is locked in the cluster that was left, and its sessions there are ended.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - path: name
        displayName: Name
        description: The user name in MySQL, by default the name of this resource. It cannot be changed.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - path: host
        displayName: Host
        description: The addresses that the account may connect from, such as 10.42.% or 10.42.0.0/16. Host names are not looked up. It cannot be changed.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - path: passwordSecret
        displayName: Password Secret
        description: 'A Secret in this namespace that holds the password: 1 to 256 bytes of UTF-8, taken exactly. After a change, the old password stays valid for spec.oldPasswordLifetime. Without a Secret, a password is generated and kept in the connection Secret.'
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: passwordHashSecret
        displayName: Password Hash Secret
        description: 'In place of passwordSecret, a Secret that holds the password''s hash: mysql.user''s authentication_string, as it is or in hex. The connection Secret then has no password and no uri. A change of the hash ends the old password at once.'
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: oldPasswordLifetime
        displayName: Old Password Lifetime
        description: How long the old password stays valid after a change, from 0s to 365d. 24h by default. It also applies to a change that has already been made, so 0s ends a password that has leaked.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - path: adopt
        displayName: Adopt
        description: Lets this resource take over an account that exists with another password, and replace that password. Without it, such an account is left as it is.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - path: roles
        displayName: Roles
        description: All of the account's roles, which are active from each login on. Any others are revoked. Each must exist with the host %, as CREATE ROLE makes it.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: database
        displayName: Database
        description: The database that the connection Secret names. If there is no spec.grants, the account gets ALL on it. A MySQLDatabase creates it.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - path: grants
        displayName: Grants
        description: All of the account's privileges. Any others are revoked.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: binlogReader
        displayName: Binlog Reader
        description: Lets the account read the binlog, as Debezium, mysqlbinlog and outside replicas do. It adds REPLICATION SLAVE, REPLICATION CLIENT, RELOAD and SHOW DATABASES on "*". With neither spec.grants nor spec.database, it also adds SELECT and LOCK TABLES on "*", for a snapshot. The binlog has the changes of every database, whatever the account's other privileges are.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - path: authPlugin
        displayName: Auth Plugin
        description: By default caching_sha2_password, or the plugin that made the hash. mysql_native_password is off in MySQL 8.4 unless config.parameters turns it on, and gone from 9.0.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:caching_sha2_password
        - urn:alm:descriptor:com.tectonic.ui:select:mysql_native_password
        - urn:alm:descriptor:com.tectonic.ui:select:sha256_password
      - path: maxConnections
        displayName: Max Connections
        description: The most connections that the account may have to each member. 0 or none is no limit.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - path: deletionPolicy
        displayName: Deletion Policy
        description: Delete drops the account when this resource is deleted, or locks it if it is the definer of a view, routine, trigger or event. Retain leaves it, and its connection Secret.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:Retain
        - urn:alm:descriptor:com.tectonic.ui:select:Delete
      statusDescriptors:
      - path: conditions
        displayName: Conditions
        description: Ready says whether MySQL has it as specified, and if not, why.
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
    - name: redisclusters.cache.example.com
      version: v1alpha1
      kind: RedisCluster
      displayName: Redis Cluster
      description: A sharded Redis or Valkey. Cluster-aware clients start from the Service of the same name, with the password in the Secret <name>-secret. Replication is asynchronous, so a failover can lose the last writes.
      resources:
      - kind: StatefulSet
        name: ''
        version: v1
      - kind: Pod
        name: ''
        version: v1
      - kind: Service
        name: ''
        version: v1
      - kind: Secret
        name: ''
        version: v1
      - kind: ConfigMap
        name: ''
        version: v1
      - kind: PodDisruptionBudget
        name: ''
        version: v1
      specDescriptors:
      - path: replicas
        displayName: Replicas
        description: How many pods in all. It must divide into three or more shards of replicasPerShard + 1 pods.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:podCount
      - path: replicasPerShard
        displayName: Replicas Per Shard
        description: How many replicas each master has. With 0, a shard is down whenever its one pod is.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - path: version
        displayName: Version
        description: 'The tag of the stock redis image, in quotes: "7.4", "8.2.1". 7.0 or later, and not an earlier series than the members run. Without it the cluster takes the operator''s default, now 7.4, and keeps that.'
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - path: image
        displayName: Image
        description: An image in place of the stock one that version names, such as valkey/valkey:9.1. It needs redis-server and redis-cli, or valkey-server and valkey-cli if the last part of its name has "valkey" in it. The server must be built with TLS.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - path: imagePullSecrets
        displayName: Image Pull Secrets
        description: Secrets in this namespace with which to pull the images.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: storage
        displayName: Storage
        description: The size of each member's volume, 10Gi by default. Volumes grow to it, and never shrink.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: storageClassName
        displayName: Storage Class Name
        description: The StorageClass of the volumes. Without it, the default StorageClass is used. It cannot be changed.
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes:StorageClass
      - path: resources
        displayName: Resources
        description: The requests and limits of each member. If given, it replaces the whole default, which requests 100m and 256Mi with a limit of 1Gi.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:resourceRequirements
      - path: config
        displayName: Config
        description: Options as in redis.conf, such as maxmemory-policy. Put values such as "yes" in quotes. Those that set addresses, files, accounts or membership are refused.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: pod
        displayName: Pod
        description: Settings for the members' pods.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: deletionPolicy
        displayName: Deletion Policy
        description: What deleting the cluster does to its volumes and password. Retain, the default, keeps them, so that applying it again brings back the data. Delete removes them.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:Retain
        - urn:alm:descriptor:com.tectonic.ui:select:Delete
      statusDescriptors:
      - path: phase
        displayName: Phase
        description: Creating, Running, Scaling, Updating, Degraded or Failed. The conditions give the reason.
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.phase
      - path: readyReplicas
        displayName: Ready Replicas
        description: How many members are ready.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:podCount
      - path: conditions
        displayName: Conditions
        description: 'Ready: every slot is served. Healthy: all members are as specified. FailoverReady: would survive losing any one node.'
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
    - name: webapps.app.mycompany.io
      version: v1
      kind: WebApp
      displayName: Web App
      description: 'A stateless web application: a Deployment, with a Service, an Ingress, an autoscaler and a database account where they are asked for.'
      resources:
      - kind: Deployment
        name: ''
        version: v1
      - kind: Service
        name: ''
        version: v1
      - kind: Ingress
        name: ''
        version: v1
      specDescriptors:
      - path: replicas
        displayName: Replicas
        description: How many pods, from 1 to 100. With autoscaling, only how many to begin with.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:podCount
      - path: image
        displayName: Image
        description: The image of the container "web". A change rolls the pods.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - path: imagePullSecrets
        displayName: Image Pull Secrets
        description: Secrets with which to pull the image.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: command
        displayName: Command
        description: A program and its arguments, in place of the image's own.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: port
        displayName: Port
        description: The TCP port that the application listens on. A Service of the same name forwards to it, and a pod is ready once it accepts connections there.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - path: env
        displayName: Env
        description: Variables, as in a container. They may refer to the MYSQL_* variables of spec.database, or replace them.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: resources
        displayName: Resources
        description: The requests and limits of each pod. With autoscaling and no value for cpu, 100m is requested.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:resourceRequirements
      - path: securityContext
        displayName: Security Context
        description: The container's security context, which a namespace at the restricted level asks for.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: ingress
        displayName: Ingress
        description: Creates an Ingress that routes to the Service.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: autoscaling
        displayName: Autoscaling
        description: Makes a HorizontalPodAutoscaler, which then decides how many pods there are.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: database
        displayName: Database
        description: Hands a database account to the pods as MYSQL_* variables, and rolls them when it changes.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      statusDescriptors:
      - path: phase
        displayName: Phase
        description: Creating, Running, Updating, Degraded or Failed.
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.phase
      - path: readyReplicas
        displayName: Ready Replicas
        description: How many pods are ready.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:podCount
      - path: availableReplicas
        displayName: Available Replicas
        description: How many pods are available.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:podCount
      - path: conditions
        displayName: Conditions
        description: Ready (at least one pod is ready) and Healthy (everything is as specified).
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
    - name: applications.app.mycompany.io
      version: v1
      kind: Application
      displayName: Application
      description: A Deployment that is kept as specified, and can be switched on and off.
      resources:
      - kind: Deployment
        name: ''
        version: v1
      specDescriptors:
      - path: enabled
        displayName: Enabled
        description: Whether the Deployment exists. False deletes it.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - path: image
        displayName: Image
        description: Runs one pod of this image.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - path: selector
        displayName: Selector
        description: Must match the Deployment's labels. It is the default for those, for the Deployment's own selector and for its pods' labels.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - path: template
        displayName: Template
        description: The Deployment.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      statusDescriptors:
      - path: phase
        displayName: Phase
        description: Creating, Running, Updating, Degraded, Failed, Disabled or Deleting.
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.phase
      - path: readyReplicas
        displayName: Ready Replicas
        description: How many pods are ready.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:podCount
      - path: conditions
        displayName: Conditions
        description: Ready (at least one pod is ready) and Healthy (everything is as specified).
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
  install:
    strategy: deployment
    spec:
      deployments:
      - name: mysqlopd
        spec:
          replicas: 2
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
                image: localhost/mysqlop:0.1.0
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
                - name: MYSQLOP_NODE_NAME
                  valueFrom:
                    fieldRef:
                      fieldPath: spec.nodeName
                - name: MYSQLOP_CONTROLLERS
                  value: mysql,redis,webapp,application
                - name: MYSQLOP_NAMESPACE
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.annotations['olm.targetNamespaces']
                - name: MYSQLOP_WEBHOOK_CERT_DIR
                  value: /tmp/k8s-webhook-server/serving-certs
                - name: RELATED_IMAGE_AGENT
                  value: localhost/mysqlop:0.1.0
                - name: RELATED_IMAGE_MYSQL_8_4
                  value: docker.io/library/mysql:8.4
                - name: RELATED_IMAGE_REDIS_7_4
                  value: docker.io/library/redis:7.4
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
                resources:
                  requests:
                    cpu: 20m
                    memory: 48Mi
                  limits:
                    memory: 512Mi
                securityContext:
                  allowPrivilegeEscalation: false
                  readOnlyRootFilesystem: true
                  capabilities:
                    drop:
                    - ALL
      permissions:
      - serviceAccountName: mysqlopd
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
        - apiGroups:
          - cache.example.com
          resources:
          - redisclusters
          verbs:
          - get
          - list
          - watch
          - patch
        - apiGroups:
          - cache.example.com
          resources:
          - redisclusters/status
          verbs:
          - patch
        - apiGroups:
          - cache.example.com
          resources:
          - redisclusters/finalizers
          verbs:
          - update
        - apiGroups:
          - ''
          resources:
          - configmaps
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
          - app.mycompany.io
          resources:
          - webapps
          verbs:
          - get
          - list
          - watch
          - patch
        - apiGroups:
          - app.mycompany.io
          resources:
          - webapps/status
          verbs:
          - patch
        - apiGroups:
          - app.mycompany.io
          resources:
          - webapps/finalizers
          verbs:
          - update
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
          - services
          verbs:
          - get
          - list
          - watch
          - create
          - patch
          - delete
        - apiGroups:
          - networking.k8s.io
          resources:
          - ingresses
          verbs:
          - get
          - list
          - watch
          - create
          - patch
          - delete
        - apiGroups:
          - autoscaling
          resources:
          - horizontalpodautoscalers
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
          - secrets
          verbs:
          - list
          - watch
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
          - app.mycompany.io
          resources:
          - applications
          verbs:
          - get
          - list
          - watch
          - patch
        - apiGroups:
          - app.mycompany.io
          resources:
          - applications/status
          verbs:
          - patch
        - apiGroups:
          - app.mycompany.io
          resources:
          - applications/finalizers
          verbs:
          - update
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
          - events.k8s.io
          resources:
          - events
          verbs:
          - list
          - create
          - patch
      clusterPermissions:
      - serviceAccountName: mysqlopd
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
  webhookdefinitions:
  - type: MutatingAdmissionWebhook
    generateName: default.database.example.com
    deploymentName: mysqlopd
    containerPort: 443
    targetPort: 9443
    webhookPath: /default
    admissionReviewVersions:
    - v1
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 3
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
  - type: ValidatingAdmissionWebhook
    generateName: validate.database.example.com
    deploymentName: mysqlopd
    containerPort: 443
    targetPort: 9443
    webhookPath: /validate
    admissionReviewVersions:
    - v1
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 3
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
  relatedImages:
  - name: agent
    image: localhost/mysqlop:0.1.0
  - name: mysql-8-4
    image: docker.io/library/mysql:8.4
  - name: redis-7-4
    image: docker.io/library/redis:7.4
