# SPDX-License-Identifier: Apache-2.0
# What the ClusterServiceVersions say that no manifest does. packaging/generate adds the rest.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  labels:
    operatorframework.io/arch.amd64: supported
    operatorframework.io/os.linux: supported
  annotations:
    # Backup, restore and failover. The next level also asks for analysis of the workload.
    capabilities: Full Lifecycle
    categories: Database
    createdAt: "2026-12-25T00:00:00Z"
    description: Replicated MySQL that fails over in seconds and loses no acknowledged write
    repository: https://example.com/mysqlop
    support: mysqlop maintainers
spec:
  description: |
    MySQL is a relational database. mysqlop runs it from the stock `mysql` image, as a primary with
    semi-synchronous replicas.

    ## What the operator does

    - Fails over in seconds, and stays closed where it cannot prove that no acknowledged write would be lost.
    - Scales, reconfigures and upgrades under load, with at most one switchover.
    - Takes backups that it has proven to open, to a volume or S3, and restores to any second.
    - Keeps databases, accounts and certificates as they are declared.
    @OTHERS@

    ## Before you install it

    - There must be a storage class, and three nodes for a cluster to survive the loss of any one.
    - Members run as user 999. Where the platform assigns user IDs, set `spec.pod.securityContext` and
      `spec.backup.pod.securityContext` to one from the namespace's range.
  keywords: [mysql, database, sql, replication, failover, backup]
  maturity: alpha
  minKubeVersion: 1.29.0
  provider: {name: mysqlop}
  maintainers:
    - {name: mysqlop maintainers, email: mysqlop@example.com}
  links:
    - {name: Source and documentation, url: "https://example.com/mysqlop"}
  installModes:
    - {type: OwnNamespace, supported: true}
    - {type: SingleNamespace, supported: true}
    - {type: MultiNamespace, supported: true}
    - {type: AllNamespaces, supported: true}
---
openshift: v4.16  # the first on Kubernetes 1.29
packages:
  mysqlop: {displayName: mysqlop for MySQL}
  mysqlop-full: {displayName: "mysqlop for MySQL, Redis and web apps"}
others:
  mysqlop: ""
  mysqlop-full: |
    - Runs Redis clusters and web applications. Install this package or `mysqlop`, but not both.
