# SPDX-License-Identifier: Apache-2.0
# For a plain Prometheus, what follows "spec:" is a rule file: sed '1,/^spec:/d' rules.yaml
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: mysqlop
  namespace: mysqlop-system
spec:
  groups:
    - name: mysqlop-daemon
      rules:
        - alert: MySQLOperatorNoLeader
          expr: absent(mysqlop_leading == 1)
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: No mysqlopd is the leader, so no cluster can fail over.
            description: The databases keep serving. Run mysqlopctl status, and read the daemon's log.
        - alert: MySQLOperatorNotReady
          expr: mysqlop_ready == 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: mysqlopd at {{ $labels.instance }} is not ready, and cannot manage clusters.
            description: Its /readyz says why, and so does systemctl status mysqlopd.
        - alert: MySQLOperatorReloadFailed
          expr: mysqlop_reload_failed == 1
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: mysqlopd at {{ $labels.instance }} failed to reload, and may fail to restart.
            description: It keeps running with its old settings. Its log says what is wrong with the new ones.
        - alert: MySQLOperatorReconcileErrors
          expr: >-
            sum by (kind) (rate(mysqlop_reconciles_total{result="error"}[10m]))
            / sum by (kind) (rate(mysqlop_reconciles_total[10m])) > 0.5
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Most reconciles of {{ $labels.kind }} resources fail.
            description: The conditions and Events of the resources give the cause.

    # Every daemon reports every cluster, so each rule takes the max over the daemons.
    - name: mysqlop-clusters
      rules:
        - alert: MySQLClusterDown
          expr: >-
            max by (namespace, mysqlcluster)
            (mysqlop_cluster_ready + mysqlop_cluster_stopped + mysqlop_cluster_creating) == 0
          for: 1m
          labels: {severity: critical}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.mysqlcluster }} has no primary that serves clients."
            description: &status Run mysqlopctl status -n {{ $labels.namespace }} {{ $labels.mysqlcluster }}.
        - alert: MySQLClusterDegraded
          expr: max by (namespace, mysqlcluster) (mysqlop_cluster_healthy + mysqlop_cluster_stopped) == 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.mysqlcluster }} has not been healthy for 30 minutes."
            description: *status
        - alert: MySQLClusterCannotFailOver
          expr: >-
            max by (namespace, mysqlcluster)
            (mysqlop_cluster_failover_ready + mysqlop_cluster_stopped + mysqlop_cluster_creating) == 0
            and max by (namespace, mysqlcluster) (mysqlop_cluster_members) > 1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.mysqlcluster }} would not survive losing its primary's node."
            description: *status
        - alert: MySQLClusterFailedOver
          expr: max by (namespace, mysqlcluster) (increase(mysqlop_cluster_failovers_total[10m])) > 0
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.mysqlcluster }} has lost a primary."
            description: Run mysqlopctl events -n {{ $labels.namespace }} {{ $labels.mysqlcluster }}.
        - alert: MySQLTableWithoutKey
          expr: >-
            max by (namespace, mysqlcluster) (mysqlop_cluster_tables_without_key) > 0
            and max by (namespace, mysqlcluster) (mysqlop_cluster_members) > 1
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.mysqlcluster }} has tables without a key, which can make a failover slow."
            description: *status
        - alert: MySQLStandbyNotFollowing
          expr: max by (namespace, mysqlcluster) (mysqlop_cluster_source_following + mysqlop_cluster_stopped) == 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: "The standby {{ $labels.namespace }}/{{ $labels.mysqlcluster }} does not follow its source."
            description: *status
        - alert: MySQLStandbyLagging
          expr: max by (namespace, mysqlcluster) (mysqlop_cluster_source_lag_seconds) > 60
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "The standby {{ $labels.namespace }}/{{ $labels.mysqlcluster }} is over a minute behind its source."
            description: A cutover would have to wait for it to catch up, and the loss of the source would lose as much.
        # For daily backups. Change it to suit another schedule.
        - alert: MySQLClusterBackupOld
          expr: >-
            max by (namespace, mysqlcluster) (mysqlop_cluster_backup_age_seconds and mysqlop_cluster_stopped == 0)
            > 26 * 3600
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.mysqlcluster }} has had no successful backup for over a day."
            description: *status
        - alert: MySQLClusterBackupFailing
          expr: max by (namespace, mysqlcluster) (mysqlop_cluster_backed_up + mysqlop_cluster_stopped) == 0
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.mysqlcluster }} is not being backed up as specified."
            description: *status
        - alert: MySQLClusterDrillFailed
          expr: max by (namespace, mysqlcluster) (mysqlop_cluster_drill_failed) == 1
          labels: {severity: critical}
          annotations:
            summary: "A drill has found a fault in the backups of {{ $labels.namespace }}/{{ $labels.mysqlcluster }}."
            description: *status
        # Long enough for weekly drills. Change it to suit another schedule.
        - alert: MySQLClusterDrillOld
          expr: >-
            max by (namespace, mysqlcluster) (mysqlop_cluster_drill_age_seconds and mysqlop_cluster_stopped == 0)
            > 8 * 86400
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: "No restore of {{ $labels.namespace }}/{{ $labels.mysqlcluster }} has succeeded for over a week."
            description: *status

    # These metrics come from the agents, so the alerts also work while no daemon runs.
    - name: mysqlop-members
      rules:
        - alert: MySQLMemberDown
          expr: mysqlop_mysql_up == 0 or up{job="mysqlop-members"} == 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.pod }} does not answer."
            description: *status
        - alert: MySQLWritesWaiting
          expr: mysqlop_member_starved == 1
          for: 1m
          labels: {severity: critical}
          annotations:
            summary: Commits on {{ $labels.namespace }}/{{ $labels.pod }} wait, since too few replicas acknowledge.
            description: *status
        - alert: MySQLReplicaNotReplicating
          expr: mysqlop_member_replicating == 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.pod }} is not replicating from the primary."
            description: *status
        - alert: MySQLReplicaLagging
          expr: mysqlop_member_lag_seconds > 60
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.pod }} is over a minute behind the primary."
            description: The replica serves no reads, and would have to catch up before it could become the primary.
        - alert: MySQLConnectionsNearLimit
          expr: mysqlop_mysql_connections / mysqlop_mysql_connections_limit > 0.9
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.pod }} has used over 90% of its connections."
            description: Shrink the clients' pools, or raise spec.config.maxConnections.
        - alert: MySQLVolumeFilling
          expr: mysqlop_volume_available_bytes / mysqlop_volume_size_bytes < 0.15
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: The volume of {{ $labels.namespace }}/{{ $labels.pod }} is over 85% full.
            description: Raise spec.storage.
