# Written by packaging/generate. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: mysqlop-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: mysqlopd
  namespace: mysqlop-system
---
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
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Verified
      type: boolean
      jsonPath: .status.verified
    - name: Size
      type: integer
      jsonPath: .status.size
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Location
      type: string
      jsonPath: .status.location
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    schema:
      openAPIV3Schema:
        description: One backup of a MySQLCluster. Create one to take a backup now; the operator makes one for each scheduled backup. It is deleted when retention removes the backup from the store.
        type: object
        required:
        - spec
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
            required:
            - cluster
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
                description: The members whose copies were damaged. If the backup has succeeded from another member, the operator rebuilds them. Otherwise it erases nothing.
                type: array
                items:
                  type: object
                  required:
                  - name
                  properties:
                    name:
                      type: string
                      description: The name of the member.
                    volume:
                      type: string
                      description: The ID of the volume that it had, as in status.topology.
                    message:
                      type: string
                      description: The first damage that was found.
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mysqlclusters.database.example.com
  labels:
    app.kubernetes.io/name: mysqlop
spec:
  group: database.example.com
  scope: Namespaced
  names:
    kind: MySQLCluster
    listKind: MySQLClusterList
    plural: mysqlclusters
    singular: mysqlcluster
    shortNames:
    - mc
    categories:
    - mysqlop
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
    - name: Replicas
      type: integer
      jsonPath: .spec.replicas
    - name: Ready
      type: integer
      jsonPath: .status.readyReplicas
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Primary
      type: string
      jsonPath: .status.primary
      priority: 1
    - name: Version
      type: string
      jsonPath: .status.version
      priority: 1
    schema:
      openAPIV3Schema:
        description: 'A replicated MySQL database: one primary, and replicas that take over from it without losing an acknowledged write. Clients write through the Service of the same name, and read through <name>-ro.'
        type: object
        x-kubernetes-validations:
        - rule: self.metadata.name.size() <= 45
          message: metadata.name must be at most 45 characters
        - rule: self.metadata.name.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')
          message: metadata.name names Services, so it must start with a letter and have no dots
        - rule: |-
            !has(self.spec.version) || (has(oldSelf.spec.version) && self.spec.version == oldSelf.spec.version) || !has(oldSelf.status) || !has(oldSelf.status.topology) || !has(oldSelf.status.version) || (int(self.spec.version.split('.')[0]) != int(oldSelf.status.version.split('.')[0]) ?
              int(self.spec.version.split('.')[0]) > int(oldSelf.status.version.split('.')[0]) :
            int(self.spec.version.split('.')[1]) != int(oldSelf.status.version.split('.')[1]) ?
              int(self.spec.version.split('.')[1]) > int(oldSelf.status.version.split('.')[1]) :
            self.spec.version.split('.').size() < 3 || oldSelf.status.version.split('.').size() < 3 ||
              int(self.spec.version.split('.')[2]) >= int(oldSelf.status.version.split('.')[2]))
          fieldPath: .spec.version
          messageExpression: '''cannot be downgraded: keep '' + oldSelf.status.version + '' or later, or load a dump into a new cluster'''
          message: cannot be downgraded
        - rule: |-
            !has(self.spec.version) || (has(oldSelf.spec.version) && self.spec.version == oldSelf.spec.version) || !has(oldSelf.status) || !has(oldSelf.status.topology) || !has(oldSelf.status.upgradingTo) || (int(self.spec.version.split('.')[0]) != int(oldSelf.status.upgradingTo.split('.')[0]) ?
              int(self.spec.version.split('.')[0]) > int(oldSelf.status.upgradingTo.split('.')[0]) :
            int(self.spec.version.split('.')[1]) != int(oldSelf.status.upgradingTo.split('.')[1]) ?
              int(self.spec.version.split('.')[1]) > int(oldSelf.status.upgradingTo.split('.')[1]) :
            self.spec.version.split('.').size() < 3 || oldSelf.status.upgradingTo.split('.').size() < 3 ||
              int(self.spec.version.split('.')[2]) >= int(oldSelf.status.upgradingTo.split('.')[2]))
          fieldPath: .spec.version
          messageExpression: '''cannot be downgraded: keep '' + oldSelf.status.upgradingTo + '' or later, or load a dump into a new cluster'''
          message: cannot be downgraded
        - rule: '!has(self.spec.version) || (has(oldSelf.spec.version) && self.spec.version == oldSelf.spec.version) || !has(oldSelf.status) || !has(oldSelf.status.topology) || !has(oldSelf.status.version) || (oldSelf.status.version.matches(''^8[.][0-3]([.]|$)'') ? self.spec.version.matches(''^8[.]'') : !oldSelf.status.version.matches(''^(8[.]|9[.][0-6]([.]|$))'') || self.spec.version.matches(''^[89][.]''))'
          fieldPath: .spec.version
          messageExpression: '''cannot skip an LTS release: the path is 8.0, 8.4, 9.7, 26.x, and some members still run '' + oldSelf.status.version'
          message: cannot skip an LTS release
        - rule: |-
            !has(oldSelf.status) || !has(oldSelf.status.storage) || (has(self.spec.storage) ? has(oldSelf.spec.storage) && self.spec.storage == oldSelf.spec.storage :
              !has(oldSelf.spec.storage)) ||
            !quantity(has(self.spec.storage) ? string(self.spec.storage) : '100Gi').isLessThan(quantity(oldSelf.status.storage))
          fieldPath: .spec.storage
          messageExpression: '''volumes cannot shrink: keep '' + oldSelf.status.storage + '' or more'''
          message: volumes cannot shrink
        - rule: |-
            oldSelf.?status.?seed.?reason.orValue('') == 'SourceUnfit' || (has(self.spec.config) && has(self.spec.config.parameters) && self.spec.config.parameters.exists(k,
              k.matches('(?i)lower.case.table.names$') && self.spec.config.parameters[k] in [dyn(1), dyn('1')])) ==
            (has(oldSelf.spec.config) && has(oldSelf.spec.config.parameters) && oldSelf.spec.config.parameters.exists(k,
              k.matches('(?i)lower.case.table.names$') && oldSelf.spec.config.parameters[k] in [dyn(1), dyn('1')]))
          fieldPath: .spec.config.parameters
          message: lower_case_table_names is fixed when the data is first initialised, and cannot be changed
        - rule: has(self.status) || !has(self.spec.config) || !has(self.spec.config.parameters) || !self.spec.config.parameters.exists(k, k.lowerAscii().replace('-', '_').matches('(^|[.])((loose|skip|enable|disable|maximum|plugin)_)*(gtid_mode|enforce_gtid_consistency|log_bin|log_bin_basename|log_bin_index|log_bin_use_v1_row_events|sql_log_bin|binlog|binlog_format|binlog_checksum|binlog_encryption|binlog_transaction_compression|binlog_error_action|binlog_order_commits|binlog_do_db|binlog_ignore_db|binlog_gtid_simple_recovery|log_replica_updates|log_slave_updates|disabled_storage_engines|default_storage_engine|sync_binlog|sync_relay_log[^.]*|innodb_flush_log_at_trx_commit|innodb_force_recovery|innodb_read_only|innodb_fast_shutdown|tc_heuristic_recover|rpl_semi_sync_[^.]*|relay_log[^.]*|replicate_[^.]*|group_replication[^.]*|clone|[^.]*_info_repository|master_info_file|init_replica|init_slave|replica_start|slave_start|replica_net_timeout|slave_net_timeout|replica_skip_errors|slave_skip_errors|replica_exec_mode|slave_exec_mode|replica_preserve_commit_order|slave_preserve_commit_order|replica_parallel_type|slave_parallel_type|replica_type_conversions|slave_type_conversions|sql_replica_skip_counter|sql_slave_skip_counter|replication_sender_observe_commit_only|report_[^.]*|[^.]*_slave_event_count|max_binlog_dump_events|sporadic_binlog_dump_fail|rpl_stop_[^.]*|master_retry_count|clone_ssl_[^.]*|clone_valid_donor_list|clone_donor_timeout_after_network_failure|read_only|super_read_only|transaction_read_only|offline_mode|event_scheduler|server_id[^.]*|server_uuid|basedir|datadir|[^.]*tmpdir|[^.]*_dir|[^.]*_directory|innodb_directories|innodb_[^.]*data_file_path|chroot|pid_file|log_error|general_log_file|slow_query_log_file|secure_file_priv|language|log_tc|log_isam|innodb_buffer_pool_filename|innodb_redo_log_archive_dirs|socket|port|bind_address|admin_[^.]*|networking|name_resolve|ssl|ssl_ca[^.]*|ssl_cert|ssl_key|ssl_crl[^.]*|[^.]*_key_path|performance_schema|autocommit|completion_type|log_error_services|performance_schema_max_thread_[^.]*|performance_schema_max_metadata_locks|performance_schema_setup_actors_size|mysqlop_[^.]*|grant_tables|partial_revokes|mandatory_roles|persisted_globals_load|init_file|plugin_load[^.]*|early_plugin_load|user|daemonize|initialize[^.]*|upgrade|validate_config|help|version|defaults_[^.]*|no_defaults|print_defaults|keyring_migration_[^.]*|exit_info|gdb|innodb_doublewrite|innodb_checksum_algorithm|innodb_log_checksums|innodb_force_load_corrupted|replica_sql_verify_checksum|slave_sql_verify_checksum|innodb_flush_method|innodb_dedicated_server|replica_max_allowed_packet|slave_max_allowed_packet|thread_handling|max_user_connections|max_prepared_stmt_count|performance_schema_consumer_global_instrumentation|performance_schema_consumer_thread_instrumentation|log_raw|log_short_format)$')
            && !(k.lowerAscii().replace('-', '_') + '=' + string(self.spec.config.parameters[k]).lowerAscii()).matches('^(loose_)?(innodb_doublewrite=(on|true|1|detect_and_recover)|innodb_checksum_algorithm=(crc32|strict_crc32)|innodb_log_checksums=(on|true|1)|innodb_force_load_corrupted=(off|false|0)|replica_sql_verify_checksum=(on|true|1)|slave_sql_verify_checksum=(on|true|1)|innodb_flush_method=(fsync|o_dsync|o_direct)|innodb_dedicated_server=(off|false|0)|replica_max_allowed_packet=(1073741824|1024mi?|1gi?)|slave_max_allowed_packet=(1073741824|1024mi?|1gi?)|thread_handling=(one-thread-per-connection|pool-of-threads)|max_user_connections=(0|[2-9][0-9]|[1-9][0-9][0-9]+)|max_prepared_stmt_count=([1-9][0-9]*)|performance_schema_consumer_global_instrumentation=(on|true|1)|performance_schema_consumer_thread_instrumentation=(on|true|1)|log_raw=(off|false|0)|log_short_format=(off|false|0))$'))
          fieldPath: .spec.config.parameters
          messageExpression: self.spec.config.parameters.map(k, k.lowerAscii().replace('-', '_').matches('(^|[.])((loose|skip|enable|disable|maximum|plugin)_)*(gtid_mode|enforce_gtid_consistency|log_bin|log_bin_basename|log_bin_index|log_bin_use_v1_row_events|sql_log_bin|binlog|binlog_format|binlog_checksum|binlog_encryption|binlog_transaction_compression|binlog_error_action|binlog_order_commits|binlog_do_db|binlog_ignore_db|binlog_gtid_simple_recovery|log_replica_updates|log_slave_updates|disabled_storage_engines|default_storage_engine|sync_binlog|sync_relay_log[^.]*|innodb_flush_log_at_trx_commit|innodb_force_recovery|innodb_read_only|innodb_fast_shutdown|tc_heuristic_recover|rpl_semi_sync_[^.]*|relay_log[^.]*|replicate_[^.]*|group_replication[^.]*|clone|[^.]*_info_repository|master_info_file|init_replica|init_slave|replica_start|slave_start|replica_net_timeout|slave_net_timeout|replica_skip_errors|slave_skip_errors|replica_exec_mode|slave_exec_mode|replica_preserve_commit_order|slave_preserve_commit_order|replica_parallel_type|slave_parallel_type|replica_type_conversions|slave_type_conversions|sql_replica_skip_counter|sql_slave_skip_counter|replication_sender_observe_commit_only|report_[^.]*|[^.]*_slave_event_count|max_binlog_dump_events|sporadic_binlog_dump_fail|rpl_stop_[^.]*|master_retry_count|clone_ssl_[^.]*|clone_valid_donor_list|clone_donor_timeout_after_network_failure|read_only|super_read_only|transaction_read_only|offline_mode|event_scheduler|server_id[^.]*|server_uuid|basedir|datadir|[^.]*tmpdir|[^.]*_dir|[^.]*_directory|innodb_directories|innodb_[^.]*data_file_path|chroot|pid_file|log_error|general_log_file|slow_query_log_file|secure_file_priv|language|log_tc|log_isam|innodb_buffer_pool_filename|innodb_redo_log_archive_dirs|socket|port|bind_address|admin_[^.]*|networking|name_resolve|ssl|ssl_ca[^.]*|ssl_cert|ssl_key|ssl_crl[^.]*|[^.]*_key_path|performance_schema|autocommit|completion_type|log_error_services|performance_schema_max_thread_[^.]*|performance_schema_max_metadata_locks|performance_schema_setup_actors_size|mysqlop_[^.]*|grant_tables|partial_revokes|mandatory_roles|persisted_globals_load|init_file|plugin_load[^.]*|early_plugin_load|user|daemonize|initialize[^.]*|upgrade|validate_config|help|version|defaults_[^.]*|no_defaults|print_defaults|keyring_migration_[^.]*|exit_info|gdb|innodb_doublewrite|innodb_checksum_algorithm|innodb_log_checksums|innodb_force_load_corrupted|replica_sql_verify_checksum|slave_sql_verify_checksum|innodb_flush_method|innodb_dedicated_server|replica_max_allowed_packet|slave_max_allowed_packet|thread_handling|max_user_connections|max_prepared_stmt_count|performance_schema_consumer_global_instrumentation|performance_schema_consumer_thread_instrumentation|log_raw|log_short_format)$')
            && !(k.lowerAscii().replace('-', '_') + '=' + string(self.spec.config.parameters[k]).lowerAscii()).matches('^(loose_)?(innodb_doublewrite=(on|true|1|detect_and_recover)|innodb_checksum_algorithm=(crc32|strict_crc32)|innodb_log_checksums=(on|true|1)|innodb_force_load_corrupted=(off|false|0)|replica_sql_verify_checksum=(on|true|1)|slave_sql_verify_checksum=(on|true|1)|innodb_flush_method=(fsync|o_dsync|o_direct)|innodb_dedicated_server=(off|false|0)|replica_max_allowed_packet=(1073741824|1024mi?|1gi?)|slave_max_allowed_packet=(1073741824|1024mi?|1gi?)|thread_handling=(one-thread-per-connection|pool-of-threads)|max_user_connections=(0|[2-9][0-9]|[1-9][0-9][0-9]+)|max_prepared_stmt_count=([1-9][0-9]*)|performance_schema_consumer_global_instrumentation=(on|true|1)|performance_schema_consumer_thread_instrumentation=(on|true|1)|log_raw=(off|false|0)|log_short_format=(off|false|0))$'), k + ' is managed by mysqlop, and cannot be set like this')[0]
        - rule: '!has(self.spec.config) || !has(self.spec.config.parameters) || !self.spec.config.parameters.exists(k, !(has(oldSelf.spec.config) && has(oldSelf.spec.config.parameters) && k in oldSelf.spec.config.parameters && oldSelf.spec.config.parameters[k] == self.spec.config.parameters[k]) && k.lowerAscii().replace(''-'', ''_'').matches(''(^|[.])((loose|skip|enable|disable|maximum|plugin)_)*(gtid_mode|enforce_gtid_consistency|log_bin|log_bin_basename|log_bin_index|log_bin_use_v1_row_events|sql_log_bin|binlog|binlog_format|binlog_checksum|binlog_encryption|binlog_transaction_compression|binlog_error_action|binlog_order_commits|binlog_do_db|binlog_ignore_db|binlog_gtid_simple_recovery|log_replica_updates|log_slave_updates|disabled_storage_engines|default_storage_engine|sync_binlog|sync_relay_log[^.]*|innodb_flush_log_at_trx_commit|innodb_force_recovery|innodb_read_only|innodb_fast_shutdown|tc_heuristic_recover|rpl_semi_sync_[^.]*|relay_log[^.]*|replicate_[^.]*|group_replication[^.]*|clone|[^.]*_info_repository|master_info_file|init_replica|init_slave|replica_start|slave_start|replica_net_timeout|slave_net_timeout|replica_skip_errors|slave_skip_errors|replica_exec_mode|slave_exec_mode|replica_preserve_commit_order|slave_preserve_commit_order|replica_parallel_type|slave_parallel_type|replica_type_conversions|slave_type_conversions|sql_replica_skip_counter|sql_slave_skip_counter|replication_sender_observe_commit_only|report_[^.]*|[^.]*_slave_event_count|max_binlog_dump_events|sporadic_binlog_dump_fail|rpl_stop_[^.]*|master_retry_count|clone_ssl_[^.]*|clone_valid_donor_list|clone_donor_timeout_after_network_failure|read_only|super_read_only|transaction_read_only|offline_mode|event_scheduler|server_id[^.]*|server_uuid|basedir|datadir|[^.]*tmpdir|[^.]*_dir|[^.]*_directory|innodb_directories|innodb_[^.]*data_file_path|chroot|pid_file|log_error|general_log_file|slow_query_log_file|secure_file_priv|language|log_tc|log_isam|innodb_buffer_pool_filename|innodb_redo_log_archive_dirs|socket|port|bind_address|admin_[^.]*|networking|name_resolve|ssl|ssl_ca[^.]*|ssl_cert|ssl_key|ssl_crl[^.]*|[^.]*_key_path|performance_schema|autocommit|completion_type|log_error_services|performance_schema_max_thread_[^.]*|performance_schema_max_metadata_locks|performance_schema_setup_actors_size|mysqlop_[^.]*|grant_tables|partial_revokes|mandatory_roles|persisted_globals_load|init_file|plugin_load[^.]*|early_plugin_load|user|daemonize|initialize[^.]*|upgrade|validate_config|help|version|defaults_[^.]*|no_defaults|print_defaults|keyring_migration_[^.]*|exit_info|gdb|innodb_doublewrite|innodb_checksum_algorithm|innodb_log_checksums|innodb_force_load_corrupted|replica_sql_verify_checksum|slave_sql_verify_checksum|innodb_flush_method|innodb_dedicated_server|replica_max_allowed_packet|slave_max_allowed_packet|thread_handling|max_user_connections|max_prepared_stmt_count|performance_schema_consumer_global_instrumentation|performance_schema_consumer_thread_instrumentation|log_raw|log_short_format)$'')
            && !(k.lowerAscii().replace(''-'', ''_'') + ''='' + string(self.spec.config.parameters[k]).lowerAscii()).matches(''^(loose_)?(innodb_doublewrite=(on|true|1|detect_and_recover)|innodb_checksum_algorithm=(crc32|strict_crc32)|innodb_log_checksums=(on|true|1)|innodb_force_load_corrupted=(off|false|0)|replica_sql_verify_checksum=(on|true|1)|slave_sql_verify_checksum=(on|true|1)|innodb_flush_method=(fsync|o_dsync|o_direct)|innodb_dedicated_server=(off|false|0)|replica_max_allowed_packet=(1073741824|1024mi?|1gi?)|slave_max_allowed_packet=(1073741824|1024mi?|1gi?)|thread_handling=(one-thread-per-connection|pool-of-threads)|max_user_connections=(0|[2-9][0-9]|[1-9][0-9][0-9]+)|max_prepared_stmt_count=([1-9][0-9]*)|performance_schema_consumer_global_instrumentation=(on|true|1)|performance_schema_consumer_thread_instrumentation=(on|true|1)|log_raw=(off|false|0)|log_short_format=(off|false|0))$''))'
          fieldPath: .spec.config.parameters
          messageExpression: self.spec.config.parameters.map(k, !(has(oldSelf.spec.config) && has(oldSelf.spec.config.parameters) && k in oldSelf.spec.config.parameters && oldSelf.spec.config.parameters[k] == self.spec.config.parameters[k]) && k.lowerAscii().replace('-', '_').matches('(^|[.])((loose|skip|enable|disable|maximum|plugin)_)*(gtid_mode|enforce_gtid_consistency|log_bin|log_bin_basename|log_bin_index|log_bin_use_v1_row_events|sql_log_bin|binlog|binlog_format|binlog_checksum|binlog_encryption|binlog_transaction_compression|binlog_error_action|binlog_order_commits|binlog_do_db|binlog_ignore_db|binlog_gtid_simple_recovery|log_replica_updates|log_slave_updates|disabled_storage_engines|default_storage_engine|sync_binlog|sync_relay_log[^.]*|innodb_flush_log_at_trx_commit|innodb_force_recovery|innodb_read_only|innodb_fast_shutdown|tc_heuristic_recover|rpl_semi_sync_[^.]*|relay_log[^.]*|replicate_[^.]*|group_replication[^.]*|clone|[^.]*_info_repository|master_info_file|init_replica|init_slave|replica_start|slave_start|replica_net_timeout|slave_net_timeout|replica_skip_errors|slave_skip_errors|replica_exec_mode|slave_exec_mode|replica_preserve_commit_order|slave_preserve_commit_order|replica_parallel_type|slave_parallel_type|replica_type_conversions|slave_type_conversions|sql_replica_skip_counter|sql_slave_skip_counter|replication_sender_observe_commit_only|report_[^.]*|[^.]*_slave_event_count|max_binlog_dump_events|sporadic_binlog_dump_fail|rpl_stop_[^.]*|master_retry_count|clone_ssl_[^.]*|clone_valid_donor_list|clone_donor_timeout_after_network_failure|read_only|super_read_only|transaction_read_only|offline_mode|event_scheduler|server_id[^.]*|server_uuid|basedir|datadir|[^.]*tmpdir|[^.]*_dir|[^.]*_directory|innodb_directories|innodb_[^.]*data_file_path|chroot|pid_file|log_error|general_log_file|slow_query_log_file|secure_file_priv|language|log_tc|log_isam|innodb_buffer_pool_filename|innodb_redo_log_archive_dirs|socket|port|bind_address|admin_[^.]*|networking|name_resolve|ssl|ssl_ca[^.]*|ssl_cert|ssl_key|ssl_crl[^.]*|[^.]*_key_path|performance_schema|autocommit|completion_type|log_error_services|performance_schema_max_thread_[^.]*|performance_schema_max_metadata_locks|performance_schema_setup_actors_size|mysqlop_[^.]*|grant_tables|partial_revokes|mandatory_roles|persisted_globals_load|init_file|plugin_load[^.]*|early_plugin_load|user|daemonize|initialize[^.]*|upgrade|validate_config|help|version|defaults_[^.]*|no_defaults|print_defaults|keyring_migration_[^.]*|exit_info|gdb|innodb_doublewrite|innodb_checksum_algorithm|innodb_log_checksums|innodb_force_load_corrupted|replica_sql_verify_checksum|slave_sql_verify_checksum|innodb_flush_method|innodb_dedicated_server|replica_max_allowed_packet|slave_max_allowed_packet|thread_handling|max_user_connections|max_prepared_stmt_count|performance_schema_consumer_global_instrumentation|performance_schema_consumer_thread_instrumentation|log_raw|log_short_format)$')
            && !(k.lowerAscii().replace('-', '_') + '=' + string(self.spec.config.parameters[k]).lowerAscii()).matches('^(loose_)?(innodb_doublewrite=(on|true|1|detect_and_recover)|innodb_checksum_algorithm=(crc32|strict_crc32)|innodb_log_checksums=(on|true|1)|innodb_force_load_corrupted=(off|false|0)|replica_sql_verify_checksum=(on|true|1)|slave_sql_verify_checksum=(on|true|1)|innodb_flush_method=(fsync|o_dsync|o_direct)|innodb_dedicated_server=(off|false|0)|replica_max_allowed_packet=(1073741824|1024mi?|1gi?)|slave_max_allowed_packet=(1073741824|1024mi?|1gi?)|thread_handling=(one-thread-per-connection|pool-of-threads)|max_user_connections=(0|[2-9][0-9]|[1-9][0-9][0-9]+)|max_prepared_stmt_count=([1-9][0-9]*)|performance_schema_consumer_global_instrumentation=(on|true|1)|performance_schema_consumer_thread_instrumentation=(on|true|1)|log_raw=(off|false|0)|log_short_format=(off|false|0))$'), k + ' is managed by mysqlop, and cannot be set like this')[0]
        properties:
          apiVersion:
            description: database.example.com/v1
            type: string
          kind:
            description: MySQLCluster
            type: string
          metadata:
            type: object
          spec:
            description: The cluster that you want. Every field is optional.
            type: object
            default: {}
            x-kubernetes-validations:
            - rule: 'has(self.storageClassName) ? has(oldSelf.storageClassName) && self.storageClassName == oldSelf.storageClassName : !has(oldSelf.storageClassName)'
              fieldPath: .storageClassName
              message: cannot be changed once the cluster exists, since volumes cannot move to another class
            - rule: '!has(self.readService) || !has(self.readService.nodePort) || !has(self.service) || !has(self.service.nodePort) || self.readService.nodePort != self.service.nodePort'
              fieldPath: .readService.nodePort
              message: must differ from spec.service.nodePort
            - rule: '!has(self.readService) || !(has(self.readService.nodePort) || has(self.readService.externalTrafficPolicy)) || self.readService.?type.orValue(self.?service.?type.orValue(''ClusterIP'')) != ''ClusterIP'''
              fieldPath: .readService
              message: nodePort and externalTrafficPolicy need the type NodePort or LoadBalancer
            - rule: '!has(self.readService) || !(has(self.readService.loadBalancerClass) || has(self.readService.loadBalancerSourceRanges)) || self.readService.?type.orValue(self.?service.?type.orValue(''ClusterIP'')) == ''LoadBalancer'''
              fieldPath: .readService
              message: loadBalancerClass and loadBalancerSourceRanges need the type LoadBalancer
            - rule: |-
                !has(self.config) || !has(self.config.innodbBufferPoolSize) || (has(self.resources) && !(has(self.resources.limits) && has(self.resources.limits.memory))) || quantity(type(self.config.innodbBufferPoolSize) == int ? string(self.config.innodbBufferPoolSize) :
                  self.config.innodbBufferPoolSize.find('^[0-9.]+') + (
                    self.config.innodbBufferPoolSize.matches('[Kk]') ? 'Ki' :
                    self.config.innodbBufferPoolSize.matches('[Mm]') ? 'Mi' :
                    self.config.innodbBufferPoolSize.matches('[Gg]') ? 'Gi' :
                    self.config.innodbBufferPoolSize.matches('[Tt]') ? 'Ti' : '')
                ).isLessThan(quantity(has(self.resources) ? string(self.resources.limits.memory) : '4Gi'))
              fieldPath: .config.innodbBufferPoolSize
              message: must be less than resources.limits.memory, which is 4Gi unless resources is given
            properties:
              replicas:
                description: How many members, the primary included, from 1 to 9. Three survive the loss of any one.
                type: integer
                format: int32
                minimum: 1
                maximum: 9
                default: 3
              version:
                description: 'The tag of the stock mysql image, in quotes: "8.0", "8.0.35", "8.4". 8.0.26 or later. Without it the cluster takes the operator''s default, now 8.4, and keeps that. A newer one upgrades the members in turn, along the path 8.0, 8.4, 9.7, 26.x. There is no downgrade.'
                type: string
                maxLength: 32
                x-kubernetes-validations:
                - rule: self.matches('^(0|[1-9][0-9]{0,2})([.](0|[1-9][0-9]{0,2})){1,2}$')
                  message: must be a version such as "8.4" or "8.0.35"; another kind of tag goes in spec.image
                - rule: '!self.matches(''^([0-7][.].*|8[.]0[.](1?[0-9]|2[0-5]))$'')'
                  message: must be 8.0.26 or later
              image:
                description: An image of the same MySQL version to use instead of the stock one. A change restarts the members in turn.
                type: string
                maxLength: 512
                pattern: ^[A-Za-z0-9\[][A-Za-z0-9_.:/@\[\]-]*$
              imagePullSecrets:
                description: Secrets in this namespace with which to pull the images.
                type: array
                maxItems: 32
                items:
                  type: object
                  required:
                  - name
                  properties:
                    name:
                      description: The Secret's name.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
              storage:
                description: The size of each member's volume, 100Gi by default. It can grow, and cannot shrink.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('256Mi'))
                  message: must be a quantity of 256Mi or more, such as 100Gi
              storageClassName:
                description: The StorageClass of the volumes. Without it, the default StorageClass is used. It cannot be changed.
                type: string
                maxLength: 253
                pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
              resources:
                description: The requests and limits of each member. If given, it replaces the whole default, which requests 500m and 1Gi with limits of 2 and 4Gi. A change restarts the members in turn.
                type: object
                x-kubernetes-validations:
                - rule: '!has(self.requests) || !has(self.requests.cpu) || !has(self.limits) || !has(self.limits.cpu) || !quantity(string(self.requests.cpu)).isGreaterThan(quantity(string(self.limits.cpu)))'
                  fieldPath: .requests.cpu
                  message: must not be above limits.cpu
                - rule: '!has(self.requests) || !has(self.requests.memory) || !has(self.limits) || !has(self.limits.memory) || !quantity(string(self.requests.memory)).isGreaterThan(quantity(string(self.limits.memory)))'
                  fieldPath: .requests.memory
                  message: must not be above limits.memory
                - rule: '!has(self.requests) || !has(self.requests.ephemeral__dash__storage) || !has(self.limits) || !has(self.limits.ephemeral__dash__storage) || !quantity(string(self.requests.ephemeral__dash__storage)).isGreaterThan(quantity(string(self.limits.ephemeral__dash__storage)))'
                  fieldPath: .requests.ephemeral-storage
                  message: must not be above limits.ephemeral-storage
                properties:
                  requests:
                    description: What is set aside for a member.
                    type: object
                    properties:
                      cpu:
                        description: Cores, such as 2, "0.5" or 500m.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('0'))
                          message: must be a quantity such as 2 or 500m
                      memory:
                        description: Bytes, such as 4Gi.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('0'))
                          message: must be a quantity such as 4Gi
                      ephemeral-storage:
                        description: Bytes, such as 4Gi.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('0'))
                          message: must be a quantity such as 4Gi
                  limits:
                    description: The most that a member may use.
                    type: object
                    properties:
                      cpu:
                        description: Cores, such as 2, "0.5" or 500m.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('0'))
                          message: must be a quantity such as 2 or 500m
                      memory:
                        description: Bytes, 256Mi or more. The buffer pool and the connections are sized to it.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('256Mi'))
                          message: must be a quantity of 256Mi or more, such as 4Gi
                      ephemeral-storage:
                        description: Bytes, such as 4Gi.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('0'))
                          message: must be a quantity such as 4Gi
              config:
                description: mysqld's settings. A change is applied at run time if MySQL allows it, and otherwise restarts the members in turn.
                type: object
                x-kubernetes-validations:
                - rule: '!has(self.innodbBufferPoolSize) || !has(self.parameters) || !self.parameters.exists(k, k.matches(''(?i)^(loose.)?innodb.buffer.pool.size$''))'
                  fieldPath: .innodbBufferPoolSize
                  message: is also set in parameters
                - rule: '!has(self.maxConnections) || !has(self.parameters) || !self.parameters.exists(k, k.matches(''(?i)^(loose.)?max.connections$''))'
                  fieldPath: .maxConnections
                  message: is also set in parameters
                properties:
                  innodbBufferPoolSize:
                    description: 'The size of InnoDB''s buffer pool, below the memory limit. 2G, 2Gi and 2048M all mean 2 GiB. By default it is sized to the memory: 2 GiB for a limit of 4Gi.'
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - rule: type(self) == int || self.matches('^[0-9]{1,15}(([.][0-9]{1,3})?[KkMmGgTt][Ii]?[Bb]?)?$')
                      message: must be a size such as 2G or 512M
                    - rule: |-
                        type(self) == int ? self >= 5242880 : !self.matches('^[0-9]') || !quantity(self.find('^[0-9.]+') + (
                          self.matches('[Kk]') ? 'Ki' : self.matches('[Mm]') ? 'Mi' : self.matches('[GgTt]') ? 'Gi' : '')
                        ).isLessThan(quantity('5Mi'))
                      message: must be 5M or more; a number without a unit is bytes
                  logValues:
                    description: Whether the members' logs quote slow queries and errors with their values. Whoever may read a pod's log can then read those. False by default.
                    type: boolean
                  plugins:
                    description: Plugins to load, by the names of their libraries in the image, such as connection_control. Their options go in parameters. Those for replication, cloning, keyrings and storage engines are refused. A change restarts the members in turn.
                    type: array
                    maxItems: 32
                    x-kubernetes-list-type: set
                    items:
                      type: string
                      maxLength: 63
                      x-kubernetes-validations:
                      - rule: self.matches('^[-a-z0-9_]{1,60}([.]so)?$')
                        message: must be the name of a library in the image's plugin directory, such as connection_control
                      - rule: '!self.matches(''^(semisync_|rpl_semi_sync_|mysqlop|ha_|keyring_)'') && !self.matches(''^(clone|mysql_clone|mysqlx|group_replication|ddl_rewriter|rewrite_example)([.]so)?$'')'
                        messageExpression: self + ' is managed by mysqlop, or would break replication or backups'
                        message: is managed by mysqlop, or would break replication or backups
                      - rule: '!self.startsWith(''component_'')'
                        messageExpression: self + ' is a component, and not a plugin'
                        message: is a component, and not a plugin
                  maxConnections:
                    description: How many client connections a member accepts at once. By default one for each 8 MiB of memory.
                    type: integer
                    format: int32
                    minimum: 20
                    maximum: 100000
                  parameters:
                    description: Any other mysqld option, with dashes or underscores. Put values such as "ON" and "0.5" in quotes. Options that replication, failover or the agent depend on are refused, and so is a later change of lower_case_table_names.
                    type: object
                    maxProperties: 100
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                      maxLength: 1024
                      pattern: ^[^\x00-\x1f\x7f]*$
                    x-kubernetes-validations:
                    - rule: self.all(k, k.matches('^[A-Za-z][-A-Za-z0-9_.]{0,79}$'))
                      messageExpression: self.map(k, !k.matches('^[A-Za-z][-A-Za-z0-9_.]{0,79}$'), k + ' is not the name of a mysqld option')[0]
                      message: a key is not the name of a mysqld option
                    - rule: |-
                        self.all(a, self.exists_one(b, a.size() == b.size() &&
                          a.lowerAscii().replace('-', '_') == b.lowerAscii().replace('-', '_')))
                      message: an option is given twice, in different spellings
                    - rule: |-
                        self.all(k, !k.matches('(?i)lower.case.table.names$') ||
                          (k.matches('(?i)^(loose.)?lower') && self[k] in [dyn(0), dyn(1), dyn('0'), dyn('1')]))
                      message: lower_case_table_names must be 0 or 1
              durability:
                description: 'What a commit waits for. Required: until enough replicas have it to survive a failover, however long that takes. Preferred: the same, but while replicas are missing, the primary records that and carries on with fewer, or with none. Fsync: as Required, and replicas sync it to disk before they acknowledge it. The default is Required, or Preferred with two members.'
                type: string
                enum:
                - Required
                - Preferred
                - Fsync
              failover:
                description: Replacing a primary that has failed.
                type: object
                properties:
                  enabled:
                    description: Whether a failed primary is replaced automatically. True by default.
                    type: boolean
                  timeout:
                    description: How long the replicas must hear nothing from the primary before it counts as failed, from 500ms to 1h. 2s by default.
                    type: string
                    maxLength: 24
                    x-kubernetes-validations:
                    - rule: self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$') && duration(self) >= duration('500ms') && duration(self) <= duration('1h')
                      message: must be a duration from 500ms to 1h, such as 2s or 1m30s
                  switchoverWait:
                    description: How long a switchover waits for long writes to end before it cuts them off, from 0s to 1h. 1m by default. It does not wait if the primary's pod is being deleted.
                    type: string
                    maxLength: 24
                    x-kubernetes-validations:
                    - rule: self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$') && duration(self) <= duration('1h')
                      message: must be a duration from 0s to 1h, such as 30s or 10m
              service:
                description: The Services <name> and <name>-ro. readService can set other values for the second.
                type: object
                x-kubernetes-validations:
                - rule: '!(has(self.nodePort) || has(self.externalTrafficPolicy)) || (has(self.type) && self.type != ''ClusterIP'')'
                  message: nodePort and externalTrafficPolicy need the type NodePort or LoadBalancer
                - rule: '!(has(self.loadBalancerClass) || has(self.loadBalancerSourceRanges)) || (has(self.type) && self.type == ''LoadBalancer'')'
                  message: loadBalancerClass and loadBalancerSourceRanges need the type LoadBalancer
                properties:
                  type:
                    description: The type of both Services. ClusterIP by default.
                    type: string
                    enum:
                    - ClusterIP
                    - NodePort
                    - LoadBalancer
                  nodePort:
                    description: The node port of <name> alone. Without it, Kubernetes chooses one, or keeps the present one.
                    type: integer
                    format: int32
                    minimum: 1
                    maximum: 65535
                  externalTrafficPolicy:
                    description: As in a Service. With Local, outside clients get in only through the nodes of the pods that the Service selects, so a load balancer has to notice each failover unless there are routers.
                    type: string
                    enum:
                    - Cluster
                    - Local
                  loadBalancerSourceRanges:
                    description: The clients that the load balancer lets in, such as 192.0.2.0/24. By default all.
                    type: array
                    maxItems: 256
                    items:
                      type: string
                      maxLength: 49
                      pattern: ^[0-9a-fA-F:.]+/[0-9]{1,3}$
                  loadBalancerClass:
                    description: Which controller makes the load balancer. Kubernetes lets it change only together with the type.
                    type: string
                    maxLength: 317
                    pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                  annotations:
                    description: Annotations for both Services, such as those of a load balancer.
                    type: object
                    maxProperties: 64
                    additionalProperties:
                      type: string
                    x-kubernetes-validations:
                    - rule: self.all(k, k.matches('^([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                      messageExpression: |-
                        self.map(k, !k.matches('^([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'),
                          k + ' is not a valid key')[0]
                      message: a key is not valid
                    - rule: '!self.exists(k, k.startsWith(''database.example.com/''))'
                      message: keys under database.example.com/ are set by mysqlop
              readService:
                description: The Service <name>-ro alone. A field that is not set here is taken from service, except for nodePort.
                type: object
                properties:
                  type:
                    description: The type of <name>-ro.
                    type: string
                    enum:
                    - ClusterIP
                    - NodePort
                    - LoadBalancer
                  nodePort:
                    description: The node port of <name>-ro. Without it, Kubernetes chooses one, or keeps the present one.
                    type: integer
                    format: int32
                    minimum: 1
                    maximum: 65535
                  externalTrafficPolicy:
                    description: As in a Service. With Local, outside clients get in only through the nodes of the pods that the Service selects, so a load balancer has to notice each failover unless there are routers.
                    type: string
                    enum:
                    - Cluster
                    - Local
                  loadBalancerSourceRanges:
                    description: The clients that the load balancer lets in, such as 192.0.2.0/24. By default all.
                    type: array
                    maxItems: 256
                    items:
                      type: string
                      maxLength: 49
                      pattern: ^[0-9a-fA-F:.]+/[0-9]{1,3}$
                  loadBalancerClass:
                    description: Which controller makes the load balancer. Kubernetes lets it change only together with the type.
                    type: string
                    maxLength: 317
                    pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                  annotations:
                    description: Annotations for <name>-ro, in place of all those in service.
                    type: object
                    maxProperties: 64
                    additionalProperties:
                      type: string
                    x-kubernetes-validations:
                    - rule: self.all(k, k.matches('^([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                      messageExpression: |-
                        self.map(k, !k.matches('^([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'),
                          k + ' is not a valid key')[0]
                      message: a key is not valid
                    - rule: '!self.exists(k, k.startsWith(''database.example.com/''))'
                      message: keys under database.example.com/ are set by mysqlop
              init:
                description: SQL that a new cluster runs once, as root, before it is first Ready. Each key is a script, and they run in the order of their names. It is ignored for a restore or a seed, and once the cluster has data. A change restarts the members in turn.
                type: object
                x-kubernetes-validations:
                - rule: has(self.configMap) || has(self.secret)
                  message: needs a configMap, a secret or both
                properties:
                  configMap:
                    description: The name of a ConfigMap in this namespace.
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                  secret:
                    description: The name of a Secret in this namespace, for SQL that holds passwords.
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
              pod:
                description: Settings for the members' pods. A change restarts the members in turn.
                type: object
                properties:
                  labels:
                    description: Additional labels for the pods. Those that mysqlop or Kubernetes sets are refused.
                    type: object
                    maxProperties: 64
                    additionalProperties:
                      type: string
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                    x-kubernetes-validations:
                    - rule: self.all(k, k.matches('^([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                      messageExpression: |-
                        self.map(k, !k.matches('^([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'),
                          k + ' is not a valid key')[0]
                      message: a key is not valid
                    - rule: |-
                        !self.exists(k, k.startsWith('database.example.com/') || k in ['app', 'app.kubernetes.io/name',
                          'app.kubernetes.io/instance', 'app.kubernetes.io/managed-by', 'controller-revision-hash',
                          'statefulset.kubernetes.io/pod-name', 'apps.kubernetes.io/pod-index'])
                      messageExpression: |-
                        self.map(k, k.startsWith('database.example.com/') || k in ['app', 'app.kubernetes.io/name',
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
                    - rule: self.all(k, k.matches('^([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                      messageExpression: |-
                        self.map(k, !k.matches('^([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'),
                          k + ' is not a valid key')[0]
                      message: a key is not valid
                    - rule: '!self.exists(k, k.startsWith(''database.example.com/''))'
                      message: keys under database.example.com/ are set by mysqlop
                  env:
                    description: Variables for the container mysql, as in a Pod. Those that the agent or MySQL's programs depend on are refused, such as PATH, LD_PRELOAD and MYSQL_ROOT_PASSWORD. TZ becomes mysqld's default_time_zone.
                    type: array
                    maxItems: 64
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                    - name
                    items:
                      type: object
                      required:
                      - name
                      properties:
                        name:
                          description: The variable's name.
                          type: string
                          minLength: 1
                          maxLength: 253
                          x-kubernetes-validations:
                          - rule: '!self.matches(''^(MYSQLOP_|LD_|OPENSSL_|LIBMYSQL_|MARIADB_|UMASK|PATH$|TMPDIR$)'')'
                            messageExpression: self + ' cannot be set, since the agent or mysqld depends on it'
                            message: cannot be set, since the agent or mysqld depends on it
                          - rule: '!self.startsWith(''MYSQL_'')'
                            messageExpression: self + ' cannot be set; use spec.config, spec.init or a MySQLUser'
                            message: cannot be set; use spec.config, spec.init or a MySQLUser
                        value:
                          type: string
                          description: The value.
                        valueFrom:
                          description: Where the value comes from, as in a Pod.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                  volumes:
                    description: Volumes for volumeMounts, sidecars and initContainers, as in a Pod. Every member gets the same ones. The cluster's own claims and keys are refused.
                    type: array
                    maxItems: 32
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                    - name
                    items:
                      type: object
                      required:
                      - name
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        name:
                          type: string
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          description: The volume's name.
                          x-kubernetes-validations:
                          - rule: '!self.matches(''^(data|agent|tmp|run|credentials|mysqlop-.*)$'')'
                            messageExpression: self + ' is reserved for a volume of mysqlop'
                            message: is reserved for a volume of mysqlop
                  volumeMounts:
                    description: Where the container mysql mounts those volumes. Paths at, above or below mysqlop's own are refused.
                    type: array
                    maxItems: 32
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                    - mountPath
                    items:
                      type: object
                      required:
                      - name
                      - mountPath
                      properties:
                        readOnly:
                          type: boolean
                          description: Whether the mount is read-only.
                        subPath:
                          type: string
                          description: The part of the volume to mount.
                        subPathExpr:
                          type: string
                          description: As subPath, with $(VARIABLE) expanded.
                        mountPropagation:
                          type: string
                          description: As in a Pod.
                        recursiveReadOnly:
                          type: string
                          description: As in a Pod.
                        name:
                          type: string
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          description: One of spec.pod.volumes.
                        mountPath:
                          description: An absolute path in the container.
                          type: string
                          maxLength: 512
                          pattern: ^/
                          x-kubernetes-validations:
                          - rule: '!self.matches(''^/(var/lib/mysql|mysqlop|(var/)?run/mysqld|etc/mysqlop(-init)?|tmp|proc|sys)(/|$)'') && !self.matches(''^/(usr/s?bin|etc/ld[.]so[.]preload)(/|$)'') && !self.matches(''^/(var|var/lib|var/run|run|etc|usr)?/?$'')'
                            messageExpression: self + ' is at, above or below a path that the agent or mysqld needs'
                            message: is at, above or below a path that the agent or mysqld needs
                          - rule: '!self.matches(''^/(etc/my[.]cnf([.]d)?|etc/mysql/conf[.]d|docker-entrypoint-initdb[.]d)(/|$)'')'
                            messageExpression: self + ' is never read; use spec.config for options, and spec.init for SQL'
                            message: is never read; use spec.config for options, and spec.init for SQL
                          - rule: self != '/etc/localtime'
                            message: /etc/localtime would let members and restores store different times; use default_time_zone in spec.config.parameters
                  sidecars:
                    description: Containers that run beside mysql in each member's pod. While one is not ready, its member gets no clients through <name>-ro, and a rolling change waits.
                    type: array
                    maxItems: 16
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                    - name
                    items:
                      type: object
                      required:
                      - name
                      - image
                      properties:
                        name:
                          type: string
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          description: The container's name.
                          x-kubernetes-validations:
                          - rule: '!(self in [''mysql'', ''agent''])'
                            messageExpression: self + ' is reserved for a container of mysqlop'
                            message: is reserved for a container of mysqlop
                        image:
                          type: string
                          minLength: 1
                          maxLength: 512
                          description: The container's image.
                        imagePullPolicy:
                          type: string
                          enum:
                          - Always
                          - IfNotPresent
                          - Never
                          description: As in a Pod.
                        command:
                          type: array
                          items:
                            type: string
                          description: As in a Pod.
                        args:
                          type: array
                          items:
                            type: string
                          description: As in a Pod.
                        workingDir:
                          type: string
                          description: As in a Pod.
                        restartPolicy:
                          type: string
                          description: As in a Pod.
                        terminationMessagePath:
                          type: string
                          description: As in a Pod.
                        terminationMessagePolicy:
                          type: string
                          description: As in a Pod.
                        env:
                          description: As in a Pod.
                          type: array
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        envFrom:
                          description: As in a Pod.
                          type: array
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        resources:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          description: As in a Pod.
                        startupProbe:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          description: As in a Pod.
                        livenessProbe:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          description: As in a Pod.
                        readinessProbe:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          description: As in a Pod.
                        lifecycle:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          description: As in a Pod.
                        securityContext:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          description: As in a Pod. Without it, the container has no capabilities and cannot gain privileges.
                        ports:
                          description: As in a Pod. The ports of mysqld and the agent are refused.
                          type: array
                          maxItems: 16
                          items:
                            type: object
                            required:
                            - containerPort
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              containerPort:
                                description: The port's number.
                                type: integer
                                format: int32
                                minimum: 1
                                maximum: 65535
                                x-kubernetes-validations:
                                - rule: '!(self in [3306, 33062, 9443, 9444, 9081, 9104])'
                                  message: 3306, 33062, 9081, 9104, 9443 and 9444 are used by mysqld or the agent
                        volumeMounts:
                          description: Mounts of spec.pod.volumes, or of the member's volume data with readOnly.
                          type: array
                          maxItems: 32
                          items:
                            type: object
                            required:
                            - name
                            - mountPath
                            x-kubernetes-validations:
                            - rule: self.name != 'data' || (has(self.readOnly) && self.readOnly)
                              message: the volume data may be mounted only with readOnly
                            - rule: '!self.name.matches(''^(agent|tmp|run|credentials|mysqlop-.*)$'')'
                              messageExpression: '''the volume '' + self.name + '' belongs to mysqlop, and cannot be mounted'''
                              message: the volume belongs to mysqlop, and cannot be mounted
                            properties:
                              readOnly:
                                type: boolean
                                description: Whether the mount is read-only.
                              subPath:
                                type: string
                                description: The part of the volume to mount.
                              subPathExpr:
                                type: string
                                description: As subPath, with $(VARIABLE) expanded.
                              mountPropagation:
                                type: string
                                description: As in a Pod.
                              recursiveReadOnly:
                                type: string
                                description: As in a Pod.
                              name:
                                type: string
                                maxLength: 63
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                description: The volume's name.
                              mountPath:
                                type: string
                                description: A path in the container.
                  initContainers:
                    description: Containers that run to their end, one after the other, before mysql starts in a member's pod.
                    type: array
                    maxItems: 16
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                    - name
                    items:
                      type: object
                      required:
                      - name
                      - image
                      properties:
                        name:
                          type: string
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          description: The container's name.
                          x-kubernetes-validations:
                          - rule: '!(self in [''mysql'', ''agent''])'
                            messageExpression: self + ' is reserved for a container of mysqlop'
                            message: is reserved for a container of mysqlop
                        image:
                          type: string
                          minLength: 1
                          maxLength: 512
                          description: The container's image.
                        imagePullPolicy:
                          type: string
                          enum:
                          - Always
                          - IfNotPresent
                          - Never
                          description: As in a Pod.
                        command:
                          type: array
                          items:
                            type: string
                          description: As in a Pod.
                        args:
                          type: array
                          items:
                            type: string
                          description: As in a Pod.
                        workingDir:
                          type: string
                          description: As in a Pod.
                        restartPolicy:
                          type: string
                          description: As in a Pod.
                        terminationMessagePath:
                          type: string
                          description: As in a Pod.
                        terminationMessagePolicy:
                          type: string
                          description: As in a Pod.
                        env:
                          description: As in a Pod.
                          type: array
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        envFrom:
                          description: As in a Pod.
                          type: array
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        resources:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          description: As in a Pod.
                        startupProbe:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          description: As in a Pod.
                        livenessProbe:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          description: As in a Pod.
                        readinessProbe:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          description: As in a Pod.
                        lifecycle:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          description: As in a Pod.
                        securityContext:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          description: As in a Pod. Without it, the container has no capabilities and cannot gain privileges.
                        ports:
                          description: As in a Pod. The ports of mysqld and the agent are refused.
                          type: array
                          maxItems: 16
                          items:
                            type: object
                            required:
                            - containerPort
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              containerPort:
                                description: The port's number.
                                type: integer
                                format: int32
                                minimum: 1
                                maximum: 65535
                                x-kubernetes-validations:
                                - rule: '!(self in [3306, 33062, 9443, 9444, 9081, 9104])'
                                  message: 3306, 33062, 9081, 9104, 9443 and 9444 are used by mysqld or the agent
                        volumeMounts:
                          description: Mounts of spec.pod.volumes, or of the member's volume data with readOnly.
                          type: array
                          maxItems: 32
                          items:
                            type: object
                            required:
                            - name
                            - mountPath
                            x-kubernetes-validations:
                            - rule: self.name != 'data' || (has(self.readOnly) && self.readOnly)
                              message: the volume data may be mounted only with readOnly
                            - rule: '!self.name.matches(''^(agent|tmp|run|credentials|mysqlop-.*)$'')'
                              messageExpression: '''the volume '' + self.name + '' belongs to mysqlop, and cannot be mounted'''
                              message: the volume belongs to mysqlop, and cannot be mounted
                            properties:
                              readOnly:
                                type: boolean
                                description: Whether the mount is read-only.
                              subPath:
                                type: string
                                description: The part of the volume to mount.
                              subPathExpr:
                                type: string
                                description: As subPath, with $(VARIABLE) expanded.
                              mountPropagation:
                                type: string
                                description: As in a Pod.
                              recursiveReadOnly:
                                type: string
                                description: As in a Pod.
                              name:
                                type: string
                                maxLength: 63
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                description: The volume's name.
                              mountPath:
                                type: string
                                description: A path in the container.
                  nodeSelector:
                    description: Labels that a member's node must have.
                    type: object
                    maxProperties: 64
                    additionalProperties:
                      type: string
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                    x-kubernetes-validations:
                    - rule: self.all(k, k.matches('^([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                      messageExpression: |-
                        self.map(k, !k.matches('^([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'),
                          k + ' is not a valid key')[0]
                      message: a key is not valid
                  tolerations:
                    description: Taints that members tolerate, as in a Pod.
                    type: array
                    maxItems: 64
                    items:
                      type: object
                      properties:
                        key:
                          type: string
                          description: The taint's key. Empty matches every key.
                        operator:
                          type: string
                          enum:
                          - Equal
                          - Exists
                          description: Whether the value must match.
                        value:
                          type: string
                          description: The taint's value.
                        effect:
                          description: The taint's effect. Empty matches every effect.
                          type: string
                          enum:
                          - ''
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                        tolerationSeconds:
                          description: How long a NoExecute taint is tolerated.
                          type: integer
                          format: int64
                  affinity:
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
                  topologySpreadConstraints:
                    description: As in a Pod. They replace the default, which spreads members over nodes and zones.
                    type: array
                    maxItems: 16
                    items:
                      type: object
                      required:
                      - maxSkew
                      - topologyKey
                      - whenUnsatisfiable
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        maxSkew:
                          type: integer
                          minimum: 1
                          description: How uneven the spread may be.
                        topologyKey:
                          type: string
                          description: The node label whose values are spread over.
                        whenUnsatisfiable:
                          description: What happens to a pod that would make the spread more uneven than maxSkew.
                          type: string
                          enum:
                          - DoNotSchedule
                          - ScheduleAnyway
                  priorityClassName:
                    description: The members' PriorityClass.
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                  serviceAccountName:
                    description: The members' ServiceAccount. Its token is not mounted.
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                  securityContext:
                    description: As in a Pod. It is merged into the default, in which members run as user and group 999.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      runAsUser:
                        type: integer
                        format: int64
                        minimum: 1
                        description: The user ID. It cannot be root.
                      runAsGroup:
                        type: integer
                        format: int64
                        minimum: 0
                        description: The group ID.
                      fsGroup:
                        type: integer
                        format: int64
                        minimum: 0
                        description: The group that owns the volume.
              router:
                description: A TCP forwarder on each node, to which the Services <name> and <name>-ro then lead. It ends its clients' connections to a lost member at once, so that they need no time-outs. MySQL then sees the router's address in place of the client's.
                type: object
                properties:
                  enabled:
                    description: Whether clients connect through routers. False by default. A change restarts no member.
                    type: boolean
                  resources:
                    description: For each router, which by default requests 50m and 32Mi and has no limits. A change replaces the routers.
                    type: object
                    properties:
                      requests:
                        description: What is set aside for the pod.
                        type: object
                        properties:
                          cpu:
                            description: Cores, such as 2, "0.5" or 500m.
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('0'))
                              message: must be a quantity such as 2 or 500m
                          memory:
                            description: Bytes, such as 4Gi.
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('0'))
                              message: must be a quantity such as 4Gi
                          ephemeral-storage:
                            description: Bytes, such as 4Gi.
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('0'))
                              message: must be a quantity such as 4Gi
                      limits:
                        description: The most that the pod may use.
                        type: object
                        properties:
                          cpu:
                            description: Cores, such as 2, "0.5" or 500m.
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('0'))
                              message: must be a quantity such as 2 or 500m
                          memory:
                            description: Bytes, such as 4Gi.
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('0'))
                              message: must be a quantity such as 4Gi
                          ephemeral-storage:
                            description: Bytes, such as 4Gi.
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('0'))
                              message: must be a quantity such as 4Gi
                  pod:
                    description: Settings for the routers' pods, which take none from spec.pod. A change replaces the routers.
                    type: object
                    properties:
                      labels:
                        description: Additional labels for the pods. Those that mysqlop or Kubernetes sets are refused.
                        type: object
                        maxProperties: 64
                        additionalProperties:
                          type: string
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                        x-kubernetes-validations:
                        - rule: self.all(k, k.matches('^([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                          messageExpression: |-
                            self.map(k, !k.matches('^([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'),
                              k + ' is not a valid key')[0]
                          message: a key is not valid
                        - rule: |-
                            !self.exists(k, k.startsWith('database.example.com/') || k in ['app', 'app.kubernetes.io/name',
                              'app.kubernetes.io/instance', 'app.kubernetes.io/managed-by', 'controller-revision-hash',
                              'statefulset.kubernetes.io/pod-name', 'apps.kubernetes.io/pod-index'])
                          messageExpression: |-
                            self.map(k, k.startsWith('database.example.com/') || k in ['app', 'app.kubernetes.io/name',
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
                        - rule: self.all(k, k.matches('^([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                          messageExpression: |-
                            self.map(k, !k.matches('^([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'),
                              k + ' is not a valid key')[0]
                          message: a key is not valid
                        - rule: '!self.exists(k, k.startsWith(''database.example.com/''))'
                          message: keys under database.example.com/ are set by mysqlop
                      nodeSelector:
                        description: Labels that a node must have to get a router. By default every node gets one.
                        type: object
                        maxProperties: 64
                        additionalProperties:
                          type: string
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                        x-kubernetes-validations:
                        - rule: self.all(k, k.matches('^([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                          messageExpression: |-
                            self.map(k, !k.matches('^([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'),
                              k + ' is not a valid key')[0]
                          message: a key is not valid
                      tolerations:
                        description: Taints that routers tolerate, as in a Pod. By default they tolerate all.
                        type: array
                        maxItems: 64
                        items:
                          type: object
                          properties:
                            key:
                              type: string
                              description: The taint's key. Empty matches every key.
                            operator:
                              type: string
                              enum:
                              - Equal
                              - Exists
                              description: Whether the value must match.
                            value:
                              type: string
                              description: The taint's value.
                            effect:
                              description: The taint's effect. Empty matches every effect.
                              type: string
                              enum:
                              - ''
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                            tolerationSeconds:
                              description: How long a NoExecute taint is tolerated.
                              type: integer
                              format: int64
                      affinity:
                        description: As in a Pod, for nodes only.
                        type: object
                        properties:
                          nodeAffinity:
                            description: Nodes that get a router.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                      priorityClassName:
                        description: The routers' PriorityClass.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                      serviceAccountName:
                        description: The routers' ServiceAccount. Its token is not mounted.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                      securityContext:
                        description: As in a Pod. It is merged into the default, in which routers run as user and group 999.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          runAsUser:
                            type: integer
                            format: int64
                            minimum: 1
                            description: The user ID. It cannot be root.
                          runAsGroup:
                            type: integer
                            format: int64
                            minimum: 0
                            description: The group ID.
                          fsGroup:
                            type: integer
                            format: int64
                            minimum: 0
                            description: The group that owns the volume.
              tls:
                description: TLS for clients. It is always offered, and no change here restarts a member.
                type: object
                properties:
                  secretName:
                    description: A Secret with tls.crt, tls.key and perhaps ca.crt, such as one from cert-manager. Clients then get that certificate, and not one from the cluster's own CA. Members load a changed certificate within about two minutes.
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                  extraNames:
                    description: DNS names and IP addresses for the certificate from the cluster's own CA, besides those of its Services. For a load balancer, say.
                    type: array
                    maxItems: 64
                    x-kubernetes-list-type: set
                    items:
                      type: string
                      maxLength: 253
                      pattern: ^((\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*|[0-9a-fA-F]*:[0-9a-fA-F:.]+)$
                  required:
                    description: Refuse clients that connect without TLS. Connections that are open stay.
                    type: boolean
              backup:
                description: Scheduled, verified backups, and an archive of the binlogs for point-in-time recovery.
                type: object
                properties:
                  enabled:
                    description: Whether backups are taken and binlogs archived. False by default.
                    type: boolean
                  schedule:
                    description: When to take a backup, in the five fields of cron or as @daily and the like. "0 2 * * *" by default.
                    type: string
                    maxLength: 128
                    x-kubernetes-validations:
                    - rule: self.matches('^@(yearly|annually|monthly|weekly|daily|midnight|hourly)$') || (self.matches('^ *([^ ]*[^ ,] +){4}[^ ]*[^ ,] *$') && self.matches('(?i)^ *([^ ]+ +){0}(([*?]|[0-5]?[0-9](-[0-5]?[0-9])?)(/[1-9][0-9]?)?(,| .*$|$))+$') && self.matches('(?i)^ *([^ ]+ +){1}(([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/[1-9][0-9]?)?(,| .*$|$))+$') && self.matches('(?i)^ *([^ ]+ +){2}(([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/[1-9][0-9]?)?(,| .*$|$))+$') && self.matches('(?i)^ *([^ ]+ +){3}(([*?]|(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(-(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))?)(/[1-9][0-9]?)?(,| .*$|$))+$') && self.matches('(?i)^ *([^ ]+ +){4}(([*?]|([0-6]|sun|mon|tue|wed|thu|fri|sat)(-([0-6]|sun|mon|tue|wed|thu|fri|sat))?)(/[1-9][0-9]?)?(,| .*$|$))+$'))
                      message: must be five cron fields (minute, hour, day, month, weekday), such as "0 2 * * *"
                  timeZone:
                    description: The zone that the schedules are in, such as Europe/Berlin. UTC by default.
                    type: string
                    maxLength: 64
                    x-kubernetes-validations:
                    - rule: self == 'UTC' || self.matches('^(Africa|America|Antarctica|Arctic|Asia|Atlantic|Australia|Brazil|Canada|Chile|Etc|Europe|Indian|Mexico|Pacific|US)(/[A-Z][-+_A-Za-z0-9]*)+$')
                      message: must be a zone such as Europe/Berlin or UTC
                  retention:
                    description: How far back a restore can go, such as 36h, 7d or 4w. 7d by default. The last good backup always stays.
                    type: string
                    maxLength: 24
                    x-kubernetes-validations:
                    - rule: self.matches('^([1-9][0-9]{0,3}[mhdw])+$')
                      message: must be a duration such as 36h, 7d or 4w
                  store:
                    description: Where backups and binlogs go. By default the claim <name>-backups, in this Kubernetes cluster.
                    type: object
                    x-kubernetes-validations:
                    - rule: '!has(self.volume) || !has(self.s3)'
                      message: is either a volume or s3
                    properties:
                      volume:
                        description: A volume. Only one pod mounts it, so ReadWriteOnce will do.
                        type: object
                        properties:
                          claimName:
                            description: The claim, <name>-backups by default. It is created if it does not exist.
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          size:
                            description: The size of the volume, by default that of spec.storage. A claim can grow, and never shrinks.
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('256Mi'))
                              message: must be a quantity of 256Mi or more, such as 100Gi
                          storageClassName:
                            description: The StorageClass of the volume, by default that of the members' volumes.
                            type: string
                            maxLength: 253
                            pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
                      s3:
                        description: A bucket of Amazon S3, or of an S3-compatible server. Clusters can share one.
                        type: object
                        required:
                        - bucket
                        - credentialsSecret
                        properties:
                          endpoint:
                            description: The server's URL, such as https://s3.example.com:9000. Amazon's by default.
                            type: string
                            maxLength: 512
                            x-kubernetes-validations:
                            - rule: self.matches('^https?://[^/@?# ]+(/[^@?# ]*)?$')
                              message: must be a URL such as https://s3.example.com:9000, without credentials
                          region:
                            description: The bucket's region, us-east-1 by default.
                            type: string
                            maxLength: 64
                            pattern: ^[A-Za-z0-9][-_A-Za-z0-9]*$
                          bucket:
                            description: The bucket, which must exist.
                            type: string
                            maxLength: 255
                            pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*$
                          prefix:
                            description: A folder in the bucket.
                            type: string
                            maxLength: 512
                          pathStyle:
                            description: Whether the bucket is named in the path and not in the host, as many servers need.
                            type: boolean
                          credentialsSecret:
                            description: A Secret with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and perhaps AWS_SESSION_TOKEN.
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          caSecret:
                            description: A Secret with ca.crt, where the server's certificate is from a private CA.
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          proxy:
                            description: An HTTP proxy to go through, such as http://proxy.example.com:3128. If it needs a login, put PROXY_USER and PROXY_PASSWORD in the credentialsSecret.
                            type: string
                            maxLength: 512
                            x-kubernetes-validations:
                            - rule: self.matches('^https?://[^/@?# ]+/?$')
                              message: must be a URL such as http://proxy.example.com:3128, without credentials
                  encryption:
                    description: Encrypts and authenticates backups and binlogs before they leave the pod.
                    type: object
                    required:
                    - secretName
                    properties:
                      secretName:
                        description: A Secret whose entry "key" encrypts. Its other entries are earlier keys, which open older objects. Without a copy of it, nothing can be restored.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                  bandwidth:
                    description: The most bytes to upload in a second, such as 2Mi. There is no limit by default.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('16Ki'))
                      message: must be a quantity of 16Ki or more, in bytes a second, such as 2Mi
                  drill:
                    description: Drills restore from the store on scratch space, replay the archive, and compare the tables' checksums with those of the next backup.
                    type: object
                    properties:
                      enabled:
                        description: Whether drills run unasked. True by default.
                        type: boolean
                      schedule:
                        description: When to run a drill, written as backup.schedule is. By default after each backup.
                        type: string
                        maxLength: 128
                        x-kubernetes-validations:
                        - rule: self.matches('^@(yearly|annually|monthly|weekly|daily|midnight|hourly)$') || (self.matches('^ *([^ ]*[^ ,] +){4}[^ ]*[^ ,] *$') && self.matches('(?i)^ *([^ ]+ +){0}(([*?]|[0-5]?[0-9](-[0-5]?[0-9])?)(/[1-9][0-9]?)?(,| .*$|$))+$') && self.matches('(?i)^ *([^ ]+ +){1}(([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/[1-9][0-9]?)?(,| .*$|$))+$') && self.matches('(?i)^ *([^ ]+ +){2}(([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/[1-9][0-9]?)?(,| .*$|$))+$') && self.matches('(?i)^ *([^ ]+ +){3}(([*?]|(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(-(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))?)(/[1-9][0-9]?)?(,| .*$|$))+$') && self.matches('(?i)^ *([^ ]+ +){4}(([*?]|([0-6]|sun|mon|tue|wed|thu|fri|sat)(-([0-6]|sun|mon|tue|wed|thu|fri|sat))?)(/[1-9][0-9]?)?(,| .*$|$))+$'))
                          message: must be five cron fields (minute, hour, day, month, weekday), such as "0 2 * * *"
                  scratch:
                    description: The volume on which a backup is verified, and that of a drill or an export. It lasts as long as its pod.
                    type: object
                    properties:
                      size:
                        description: The size of the volume, by default that of spec.storage.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('256Mi'))
                          message: must be a quantity of 256Mi or more, such as 100Gi
                      storageClassName:
                        description: The StorageClass of the volume, by default that of the members' volumes.
                        type: string
                        maxLength: 253
                        pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
                  resources:
                    description: For the pod of a backup, a drill or an export, which by default requests 100m and 512Mi and has no limits. The limits also apply to the archiver.
                    type: object
                    properties:
                      requests:
                        description: What is set aside for the pod.
                        type: object
                        properties:
                          cpu:
                            description: Cores, such as 2, "0.5" or 500m.
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('0'))
                              message: must be a quantity such as 2 or 500m
                          memory:
                            description: Bytes, such as 4Gi.
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('0'))
                              message: must be a quantity such as 4Gi
                          ephemeral-storage:
                            description: Bytes, such as 4Gi.
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('0'))
                              message: must be a quantity such as 4Gi
                      limits:
                        description: The most that the pod may use.
                        type: object
                        properties:
                          cpu:
                            description: Cores, such as 2, "0.5" or 500m.
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('0'))
                              message: must be a quantity such as 2 or 500m
                          memory:
                            description: Bytes, such as 4Gi.
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('0'))
                              message: must be a quantity such as 4Gi
                          ephemeral-storage:
                            description: Bytes, such as 4Gi.
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('0'))
                              message: must be a quantity such as 4Gi
                  pod:
                    description: As the same fields of spec.pod, for the archiver and the backup Jobs in place of the members.
                    type: object
                    properties:
                      labels:
                        description: Additional labels for the pods. Those that mysqlop or Kubernetes sets are refused.
                        type: object
                        maxProperties: 64
                        additionalProperties:
                          type: string
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                        x-kubernetes-validations:
                        - rule: self.all(k, k.matches('^([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                          messageExpression: |-
                            self.map(k, !k.matches('^([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'),
                              k + ' is not a valid key')[0]
                          message: a key is not valid
                        - rule: |-
                            !self.exists(k, k.startsWith('database.example.com/') || k in ['app', 'app.kubernetes.io/name',
                              'app.kubernetes.io/instance', 'app.kubernetes.io/managed-by', 'controller-revision-hash',
                              'statefulset.kubernetes.io/pod-name', 'apps.kubernetes.io/pod-index'])
                          messageExpression: |-
                            self.map(k, k.startsWith('database.example.com/') || k in ['app', 'app.kubernetes.io/name',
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
                        - rule: self.all(k, k.matches('^([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                          messageExpression: |-
                            self.map(k, !k.matches('^([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'),
                              k + ' is not a valid key')[0]
                          message: a key is not valid
                        - rule: '!self.exists(k, k.startsWith(''database.example.com/''))'
                          message: keys under database.example.com/ are set by mysqlop
                      nodeSelector:
                        description: Labels that a member's node must have.
                        type: object
                        maxProperties: 64
                        additionalProperties:
                          type: string
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                        x-kubernetes-validations:
                        - rule: self.all(k, k.matches('^([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                          messageExpression: |-
                            self.map(k, !k.matches('^([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'),
                              k + ' is not a valid key')[0]
                          message: a key is not valid
                      tolerations:
                        description: Taints that members tolerate, as in a Pod.
                        type: array
                        maxItems: 64
                        items:
                          type: object
                          properties:
                            key:
                              type: string
                              description: The taint's key. Empty matches every key.
                            operator:
                              type: string
                              enum:
                              - Equal
                              - Exists
                              description: Whether the value must match.
                            value:
                              type: string
                              description: The taint's value.
                            effect:
                              description: The taint's effect. Empty matches every effect.
                              type: string
                              enum:
                              - ''
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                            tolerationSeconds:
                              description: How long a NoExecute taint is tolerated.
                              type: integer
                              format: int64
                      affinity:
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
                      topologySpreadConstraints:
                        description: As in a Pod. They replace the default, which spreads members over nodes and zones.
                        type: array
                        maxItems: 16
                        items:
                          type: object
                          required:
                          - maxSkew
                          - topologyKey
                          - whenUnsatisfiable
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            maxSkew:
                              type: integer
                              minimum: 1
                              description: How uneven the spread may be.
                            topologyKey:
                              type: string
                              description: The node label whose values are spread over.
                            whenUnsatisfiable:
                              description: What happens to a pod that would make the spread more uneven than maxSkew.
                              type: string
                              enum:
                              - DoNotSchedule
                              - ScheduleAnyway
                      priorityClassName:
                        description: The members' PriorityClass.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                      serviceAccountName:
                        description: The members' ServiceAccount. Its token is not mounted.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                      securityContext:
                        description: As in a Pod. It is merged into the default, in which members run as user and group 999.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          runAsUser:
                            type: integer
                            format: int64
                            minimum: 1
                            description: The user ID. It cannot be root.
                          runAsGroup:
                            type: integer
                            format: int64
                            minimum: 0
                            description: The group ID.
                          fsGroup:
                            type: integer
                            format: int64
                            minimum: 0
                            description: The group that owns the volume.
                  deletionPolicy:
                    description: Whether deleting the cluster, or a MySQLBackup, removes its backups from the store. Retain, the default, keeps them. Delete removes them.
                    type: string
                    enum:
                    - Retain
                    - Delete
              restore:
                description: Start with the data of a backup, by default the latest point in spec.backup.store. It is ignored once the cluster has data, and may then be removed.
                type: object
                x-kubernetes-validations:
                - rule: '!has(self.cluster) || !has(self.store)'
                  message: takes a cluster or a store, not both
                - rule: '!has(self.time) || !has(self.beforeGTID)'
                  message: takes a time or a beforeGTID, not both
                properties:
                  cluster:
                    description: A MySQLCluster in this namespace, from whose store to restore.
                    type: string
                    maxLength: 45
                    pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                  store:
                    description: The store to restore from, if the source cluster no longer exists or is not in this namespace.
                    type: object
                    x-kubernetes-validations:
                    - rule: '!has(self.volume) || !has(self.s3)'
                      message: is either a volume or s3
                    properties:
                      volume:
                        description: A volume in this namespace that no running archiver has mounted.
                        type: object
                        properties:
                          claimName:
                            description: The claim, <name>-backups by default.
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                      s3:
                        description: A bucket of Amazon S3, or of an S3-compatible server. Clusters can share one.
                        type: object
                        required:
                        - bucket
                        - credentialsSecret
                        properties:
                          endpoint:
                            description: The server's URL, such as https://s3.example.com:9000. Amazon's by default.
                            type: string
                            maxLength: 512
                            x-kubernetes-validations:
                            - rule: self.matches('^https?://[^/@?# ]+(/[^@?# ]*)?$')
                              message: must be a URL such as https://s3.example.com:9000, without credentials
                          region:
                            description: The bucket's region, us-east-1 by default.
                            type: string
                            maxLength: 64
                            pattern: ^[A-Za-z0-9][-_A-Za-z0-9]*$
                          bucket:
                            description: The bucket, which must exist.
                            type: string
                            maxLength: 255
                            pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*$
                          prefix:
                            description: A folder in the bucket.
                            type: string
                            maxLength: 512
                          pathStyle:
                            description: Whether the bucket is named in the path and not in the host, as many servers need.
                            type: boolean
                          credentialsSecret:
                            description: A Secret with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and perhaps AWS_SESSION_TOKEN.
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          caSecret:
                            description: A Secret with ca.crt, where the server's certificate is from a private CA.
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          proxy:
                            description: An HTTP proxy to go through, such as http://proxy.example.com:3128. If it needs a login, put PROXY_USER and PROXY_PASSWORD in the credentialsSecret.
                            type: string
                            maxLength: 512
                            x-kubernetes-validations:
                            - rule: self.matches('^https?://[^/@?# ]+/?$')
                              message: must be a URL such as http://proxy.example.com:3128, without credentials
                  encryption:
                    description: The keys of the store, by default those of restore.cluster, or else of spec.backup.
                    type: object
                    required:
                    - secretName
                    properties:
                      secretName:
                        description: A Secret whose entry "key" encrypts. Its other entries are earlier keys, which open older objects. Without a copy of it, nothing can be restored.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                  sourceID:
                    description: Which cluster's backups to use, as in its status.backup.sourceID. Needed if the store has several.
                    type: string
                    maxLength: 16
                    pattern: ^[0-9a-f]{16}$
                  backup:
                    description: The backup to start from. Without time or beforeGTID, exactly its data is restored.
                    type: string
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  time:
                    description: Restore what was committed by this time, such as 2030-01-31T14:30:00+01:00.
                    type: string
                    format: date-time
                  beforeGTID:
                    description: Restore up to just before this transaction. `mysqlopctl transactions` finds it.
                    type: string
                    maxLength: 90
                    x-kubernetes-validations:
                    - rule: self.matches('^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}(:[A-Za-z_][A-Za-z_0-9]{0,31})?:[1-9][0-9]{0,17}$')
                      message: must be one GTID, which is UUID:NUMBER
              source:
                description: A MySQL server outside this cluster. A new cluster copies its data and then follows it as a read-only standby, until a Cutover. On a cluster that takes writes it does nothing until a Demote. No change here restarts a member.
                type: object
                required:
                - host
                - credentialsSecret
                x-kubernetes-validations:
                - rule: has(self.caSecret) || self.?tls.orValue('Verify') in ['Unverified', 'Disabled']
                  fieldPath: .caSecret
                  message: is needed to verify the source. To go without, set tls to Unverified or Disabled
                - rule: '!has(self.caSecret) || self.?tls.orValue(''Verify'') in [''Verify'', ''VerifyCA'']'
                  fieldPath: .caSecret
                  message: is not used when tls is Unverified or Disabled. Remove either
                properties:
                  host:
                    description: The source's DNS name or IP address. It may lead to another server after the source's own failover.
                    type: string
                    maxLength: 253
                    x-kubernetes-validations:
                    - rule: self.matches('^([A-Za-z0-9][-.A-Za-z0-9]*|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)$')
                      message: must be a DNS name or an IP address, without a port or brackets
                  port:
                    description: The source's port, 3306 by default.
                    type: integer
                    format: int32
                    minimum: 1
                    maximum: 65535
                  credentialsSecret:
                    description: A Secret in this namespace with the keys username and password, of an account on the source.
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                  caSecret:
                    description: A Secret in this namespace with the key ca.crt, the CA that has signed the source's certificate.
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                  tls:
                    description: Verify, the default, needs a certificate from the CA in caSecret that names the host, or names no host as those that MySQL generates. VerifyCA accepts any certificate from that CA. Unverified encrypts and checks nothing. Disabled does not encrypt.
                    type: string
                    enum:
                    - Verify
                    - VerifyCA
                    - Unverified
                    - Disabled
                  seed:
                    description: How a new cluster copies the source's data. Auto, the default, is Clone where the source allows it, and otherwise Dump. With spec.restore, the backup is the seed.
                    type: string
                    enum:
                    - Auto
                    - Clone
                    - Dump
              paused:
                description: Make no changes and do not fail over, but keep updating the status. The annotation database.example.com/paused, which `mysqlopctl pause` sets, does the same.
                type: boolean
              stopped:
                description: Run no pods, and keep the volumes. Setting it back to false starts the cluster again.
                type: boolean
              deletionPolicy:
                description: What deleting the cluster does to its volumes and credentials. Retain, the default, keeps them, so that applying it again brings back the data. Delete removes them.
                type: string
                enum:
                - Retain
                - Delete
          status:
            description: The cluster as the operator last saw it.
            type: object
            properties:
              observedGeneration:
                description: The generation of the spec that this status describes.
                type: integer
                format: int64
              phase:
                description: Creating, Restoring, Seeding, Running, Standby, Scaling, Updating, Stopped, Degraded or Failed. The conditions give the reason.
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
              primary:
                description: The member that takes writes, or that follows a standby's source.
                type: string
              version:
                description: The version that all members have reached. Upgrading the operator does not change it.
                type: string
                maxLength: 32
              upgradingTo:
                description: A newer version that some members have already reached. The upgrade can no longer be undone.
                type: string
                maxLength: 32
              storage:
                description: The largest size that a member's volume claim asks for.
                type: string
                maxLength: 32
              pendingAgentImage:
                description: The operator's agent image, if the members still run another. A Restart operation updates them.
                type: string
              agentImage:
                description: The image from which members take their agent.
                type: string
              members:
                description: The state of each member.
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - name
                items:
                  type: object
                  required:
                  - name
                  properties:
                    name:
                      type: string
                      description: The name of the member and of its pod.
                    node:
                      type: string
                      description: The node that it runs on.
                    role:
                      type: string
                      description: Primary, Replica, Candidate or Joining.
                    ready:
                      type: boolean
                      description: Whether it serves in its role.
                    version:
                      type: string
                      description: The version of its mysqld.
                    lagging:
                      type: boolean
                      description: Whether it is too far behind to serve reads.
                    lastOutOfMemoryTime:
                      description: When the kernel last killed its mysqld for lack of memory.
                      type: string
                      format: date-time
                    message:
                      type: string
                      description: What is wrong with the member or what it is busy with.
              router:
                description: The routers, while spec.router.enabled is set and the cluster is not stopped.
                type: object
                properties:
                  serving:
                    type: boolean
                    description: Whether new connections to both Services go through routers.
                  sameNode:
                    type: boolean
                    description: Whether the clients on every ready node get that node's router.
                  replicas:
                    type: integer
                    format: int32
                    description: How many routers have a pod.
                  readyReplicas:
                    type: integer
                    format: int32
                    description: How many routers are ready.
                  message:
                    type: string
                    description: Which router clients get, or what is in the way.
              tablesWithoutKey:
                description: Tables with no usable key, if there are any. A replica scans such a table for each row that changes, which can delay a failover by minutes.
                type: object
                properties:
                  count:
                    type: integer
                    format: int32
                    description: How many there are.
                  names:
                    description: The ten largest, as database.table.
                    type: array
                    items:
                      type: string
              backup:
                description: What is in the store. `mysqlopctl backups` has each backup, and how far the archive reaches.
                type: object
                properties:
                  sourceID:
                    type: string
                    description: The cluster's folder in the store, for restore.sourceID.
                  location:
                    type: string
                    description: The store, as s3://bucket/prefix or volume:claim.
                  offSite:
                    type: boolean
                    description: Whether the store is outside this Kubernetes cluster.
                  lastBackup:
                    type: string
                    description: The name of the latest good backup.
                  lastSuccessTime:
                    type: string
                    format: date-time
                    description: When that backup was completed.
                  restorableFrom:
                    description: Any time from this one to the present can be restored.
                    type: string
                    format: date-time
                  hole:
                    description: The latest span that cannot be restored, since its binlogs are lost or have failed a drill.
                    type: object
                    properties:
                      from:
                        type: string
                        format: date-time
                        description: When the span begins.
                      until:
                        type: string
                        format: date-time
                        description: When the span ends.
                      message:
                        type: string
                        description: What is missing.
                  drill:
                    description: What drills have shown.
                    type: object
                    properties:
                      lastSuccessTime:
                        type: string
                        format: date-time
                        description: When a drill last passed.
                      restoreMilliseconds:
                        type: integer
                        format: int64
                        description: How long its longest restore took.
                      message:
                        type: string
                        description: What it has proved.
                      failure:
                        description: The latest drill that found a fault, until the newest backup passes one.
                        type: object
                        properties:
                          time:
                            type: string
                            format: date-time
                            description: When it ended.
                          message:
                            type: string
                            description: The objects or tables that are at fault.
                      incomplete:
                        description: The latest drill that ended with no verdict, until there is one.
                        type: object
                        properties:
                          time:
                            type: string
                            format: date-time
                            description: When that was noticed.
                          count:
                            type: integer
                            description: How many have ended so in a row.
                          message:
                            type: string
                            description: What stopped it.
                          jobUID:
                            type: string
                            description: The UID of its Job.
                  surveyed:
                    description: Set before a new cluster first starts, once its store has been found to hold no backups of an earlier cluster of the same name. It is a digest of the store that was checked.
                    type: string
              restore:
                description: The progress and the result of spec.restore.
                type: object
                properties:
                  phase:
                    type: string
                    description: Running, Succeeded, Failed, or Ignored if the cluster had data.
                  reason:
                    type: string
                    description: A one-word reason for the phase.
                  message:
                    type: string
                    description: What it waits for, or how it ended.
                  attempt:
                    type: string
                    description: A digest of the restore request that this status describes.
                  failures:
                    type: integer
                    description: How many tries were interrupted, or have failed for an unknown cause.
                  heldUpSince:
                    type: string
                    format: date-time
                    description: Since when each try has failed, if another will follow.
                  sourceID:
                    type: string
                    description: The cluster in the store that the data is from.
                  backup:
                    type: string
                    description: The backup that the restore started from.
                  time:
                    type: string
                    format: date-time
                    description: The point in time that was restored.
                  gtids:
                    type: string
                    description: The GTIDs of the restored data. Left out if the set is very long.
              seed:
                description: The progress and the result of a new cluster's copy of spec.source.
                type: object
                properties:
                  phase:
                    type: string
                    description: Running, Succeeded, or Failed until another try gets further.
                  reason:
                    type: string
                    description: A one-word reason for the phase.
                  message:
                    type: string
                    description: What it waits for, all that is in its way, or how it ended.
                  method:
                    type: string
                    description: Clone or Dump, once that has been decided.
                  stage:
                    type: string
                    description: What the running Job is doing.
                  percent:
                    type: integer
                    description: How much of that stage is done, if that is known.
                  notes:
                    description: What was left out or changed on the way.
                    type: array
                    items:
                      type: string
                  attempt:
                    type: string
                    description: A digest of the source's address that this status describes.
                  failures:
                    type: integer
                    description: How many tries have failed in a row.
                  gtids:
                    type: string
                    description: The GTIDs of the copied data. Left out if the set is very long.
                  serverVersion:
                    type: string
                    description: The source's version.
                  dataSize:
                    type: integer
                    format: int64
                    description: The size of the copy in bytes.
              source:
                description: How the cluster stands to the server in spec.source.
                type: object
                properties:
                  state:
                    description: Connecting; Following; Unreachable; Purged if the source no longer has the binlogs that the standby needs; Diverged if the standby has transactions that the source lacks; Failed for any other error; Unknown while no primary reports; or Unused on a cluster that is no standby.
                    type: string
                  message:
                    type: string
                    description: The state in full, and what to do about it.
                  lagSeconds:
                    description: How far the standby is behind, if that is known. It is rounded down to 10 seconds, and from a minute on to minutes.
                    type: integer
                    format: int64
                  host:
                    type: string
                    description: The source's address.
              init:
                description: The progress and the result of spec.init.
                type: object
                properties:
                  phase:
                    type: string
                    description: Pending, Running, Failed, Succeeded, or Ignored if the data was not new.
                  message:
                    type: string
                    description: What runs, or the key and line at which it has stopped, and why.
                  dataID:
                    type: string
                    description: The data for which the SQL is meant, until it has run. Do not edit it.
              topology:
                description: 'Records which member is the primary and which acknowledge its writes. Failover depends on it: do not edit it.'
                type: object
                x-kubernetes-preserve-unknown-fields: true
              conditions:
                description: 'Ready: takes writes through its Service. Healthy: all members are as specified. FailoverReady: would survive losing the primary''s node. BackedUp: has a current backup.'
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
---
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
---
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
    - name: Type
      type: string
      jsonPath: .spec.type
    - name: Member
      type: string
      jsonPath: .spec.member
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    schema:
      openAPIV3Schema:
        description: A request to a MySQLCluster. It runs once. A cluster runs one at a time, apart from Verify and Export.
        type: object
        required:
        - spec
        x-kubernetes-validations:
        - rule: '!(self.spec.type in [''Verify'', ''Export'']) || self.metadata.name.size() <= 63'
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
            required:
            - cluster
            - type
            x-kubernetes-validations:
            - rule: self == oldSelf
              message: an operation cannot be changed; create another
            - rule: '!(self.type in [''Promote'', ''Rebuild'']) || has(self.member)'
              fieldPath: .member
              reason: FieldValueRequired
              message: Promote and Rebuild need a member
            - rule: '!has(self.member) || (self.member.startsWith(self.cluster + ''-'') && self.member.substring(self.cluster.size()).matches(''^-[0-8]$''))'
              fieldPath: .member
              message: must be a member of spec.cluster, which is its name, a dash and a number from 0 to 8
            - rule: self.type != 'Promote' || (has(self.acceptDataLoss) && self.acceptDataLoss)
              fieldPath: .acceptDataLoss
              message: must be true, since Promote can lose acknowledged writes; Switchover loses none
            - rule: self.type in ['Promote', 'Cutover'] || !has(self.acceptDataLoss) || !self.acceptDataLoss
              fieldPath: .acceptDataLoss
              message: applies only to Promote and Cutover
            - rule: '!(self.type in [''Verify'', ''Export'', ''Cutover'', ''Demote'']) || !has(self.member)'
              fieldPath: .member
              message: does not apply to Verify, Export, Cutover and Demote
            - rule: self.type in ['Verify', 'Export'] || !has(self.backup)
              fieldPath: .backup
              message: applies only to Verify and Export
            - rule: self.type == 'Export' || (!has(self.time) && !has(self.beforeGTID))
              message: time and beforeGTID apply only to Export
            - rule: '!has(self.time) || !has(self.beforeGTID)'
              message: takes a time or a beforeGTID, not both
            properties:
              cluster:
                description: The name of a MySQLCluster in this namespace.
                type: string
                maxLength: 45
                pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
              type:
                description: Switchover moves the primary and loses nothing. Promote makes a member primary even though it may lack acknowledged writes, and cannot fence a primary that is unreachable. Rebuild erases a replica, and clones it afresh. Restart replaces the members' pods in turn, with one switchover. Verify restores from the backup store on scratch space, and checks the result. Export restores there for `mysqlopctl export` to dump from, and is deleted 10 minutes after it has ended. Cutover opens a standby to writers, once its source is read-only and all of it has been applied. Demote closes a cluster to writers, and makes it a standby of its spec.source.
                type: string
                enum:
                - Switchover
                - Promote
                - Rebuild
                - Restart
                - Verify
                - Export
                - Cutover
                - Demote
              member:
                description: The member's pod name. A Switchover without one chooses the most suitable replica. A Restart without one restarts every member, and updates them to the operator's current agent.
                type: string
                maxLength: 63
              acceptDataLoss:
                description: Must be true for Promote, to show that you accept the loss. For Cutover, go on without the last transactions of a source that is gone. A source that is seen to take writes still stops the cutover.
                type: boolean
              backup:
                description: For Verify, the backup to prove in place of the newest. For Export, the backup to start from, on which no binlogs are replayed unless there is a time or a beforeGTID.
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
                items:
                  type: string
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
---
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mysqlop-mysql-viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - database.example.com
  resources:
  - mysqlclusters
  - mysqlbackups
  - mysqldatabases
  - mysqloperations
  - mysqlusers
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mysqlop-mysql-editor
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
rules:
- apiGroups:
  - database.example.com
  resources:
  - mysqlclusters
  - mysqlbackups
  - mysqldatabases
  - mysqloperations
  - mysqlusers
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
- apiGroups:
  - database.example.com
  resources:
  - mysqlclusters/scale
  verbs:
  - get
  - update
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mysqlopd-mysql
rules:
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: mysqlopd-mysql
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: mysqlopd-mysql
subjects:
- kind: ServiceAccount
  name: mysqlopd
  namespace: mysqlop-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: mysqlopd-lease
  namespace: mysqlop-system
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mysqlopd-lease
  namespace: mysqlop-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: mysqlopd-lease
subjects:
- kind: ServiceAccount
  name: mysqlopd
  namespace: mysqlop-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mysqlopd-metrics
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: mysqlopd-metrics
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: mysqlopd-metrics
subjects:
- kind: ServiceAccount
  name: mysqlopd
  namespace: mysqlop-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mysqlop-metrics-reader
rules:
- nonResourceURLs:
  - /metrics
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mysqlopd-site
rules:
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: mysqlopd-site
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: mysqlopd-site
subjects:
- kind: ServiceAccount
  name: mysqlopd
  namespace: mysqlop-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mysqlopd
  namespace: mysqlop-system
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
        - name: MYSQLOP_AGENT_IMAGE
          value: localhost/mysqlop:0.1.0
        - name: MYSQLOP_NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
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
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: mysqlopd
  namespace: mysqlop-system
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: mysqlopd
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: mysqlopd
  namespace: mysqlop-system
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: mysqlopd
  policyTypes:
  - Ingress
  ingress:
  - ports:
    - protocol: TCP
      port: health
    - protocol: TCP
      port: metrics
    - protocol: TCP
      port: webhooks
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: mysqlop
  labels:
    app.kubernetes.io/name: mysqlop
webhooks:
- name: default.database.example.com
  admissionReviewVersions:
  - v1
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 3
  clientConfig:
    service:
      namespace: mysqlop-system
      name: mysqlopd-webhook
      path: /default
  matchConditions:
  - name: spec-is-new
    expression: has(object.spec) && (oldObject == null || !has(oldObject.spec) || object.spec != oldObject.spec)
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
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: mysqlop
  labels:
    app.kubernetes.io/name: mysqlop
webhooks:
- name: validate.database.example.com
  admissionReviewVersions:
  - v1
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 3
  clientConfig:
    service:
      namespace: mysqlop-system
      name: mysqlopd-webhook
      path: /validate
  matchConditions:
  - name: spec-is-new
    expression: has(object.spec) && (oldObject == null || !has(oldObject.spec) || object.spec != oldObject.spec)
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mysqlopd-webhook
rules:
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - mutatingwebhookconfigurations
  - validatingwebhookconfigurations
  resourceNames:
  - mysqlop
  verbs:
  - list
  - watch
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: mysqlopd-webhook
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: mysqlopd-webhook
subjects:
- kind: ServiceAccount
  name: mysqlopd
  namespace: mysqlop-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: mysqlopd-webhook
  namespace: mysqlop-system
rules:
- apiGroups:
  - ''
  resources:
  - secrets
  verbs:
  - create
- apiGroups:
  - ''
  resources:
  - secrets
  resourceNames:
  - mysqlopd-webhook
  verbs:
  - list
  - watch
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mysqlopd-webhook
  namespace: mysqlop-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: mysqlopd-webhook
subjects:
- kind: ServiceAccount
  name: mysqlopd
  namespace: mysqlop-system
---
apiVersion: v1
kind: Service
metadata:
  name: mysqlopd-webhook
  namespace: mysqlop-system
spec:
  selector:
    app.kubernetes.io/name: mysqlopd
  ports:
  - name: https
    port: 443
    targetPort: 9443
