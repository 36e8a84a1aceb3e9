/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/reserved.h"

#include <fnmatch.h>
#include <regex.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* packaging/generator/reserved.py reads these three tables as text. It understands string literals and macros
 * for them, and nothing else. */
const char *const option_prefixes[] = {"loose", "skip", "enable", "disable", "maximum", "plugin", NULL};

/* clang-format off */
const char *const reserved_options[] = {
    /* Every write is in the binlog, complete and under a GTID, in a format that the agent can read and
     * truncate. */
    "gtid_mode", "enforce_gtid_consistency", "log_bin", "log_bin_basename", "log_bin_index",
    "log_bin_use_v1_row_events", "sql_log_bin", "binlog", "binlog_format", "binlog_checksum", "binlog_encryption",
    "binlog_transaction_compression",
    "binlog_error_action", "binlog_order_commits", "binlog_do_db", "binlog_ignore_db",
    "binlog_gtid_simple_recovery", "log_replica_updates", "log_slave_updates", "disabled_storage_engines",
    "default_storage_engine",

    /* A commit that was acknowledged survives a power cut. */
    "sync_binlog", "sync_relay_log*", "innodb_flush_log_at_trx_commit", "innodb_force_recovery",
    "innodb_read_only", "innodb_fast_shutdown", "tc_heuristic_recover",

    /* A replica receives, keeps, acknowledges and applies everything, and only when its agent says so. */
    "rpl_semi_sync_*", "relay_log*", "replicate_*", "group_replication*", "clone", "*_info_repository",
    "master_info_file", "init_replica", "init_slave", "replica_start", "slave_start",
    "replica_net_timeout", "slave_net_timeout", "replica_skip_errors", "slave_skip_errors",
    "replica_exec_mode", "slave_exec_mode", "replica_preserve_commit_order", "slave_preserve_commit_order",
    "replica_parallel_type", "slave_parallel_type",
    "replica_type_conversions", "slave_type_conversions", "sql_replica_skip_counter", "sql_slave_skip_counter",
    "replication_sender_observe_commit_only", "report_*", "*_slave_event_count", "max_binlog_dump_events",
    "sporadic_binlog_dump_fail", "rpl_stop_*", "master_retry_count", "clone_ssl_*", "clone_valid_donor_list",
    "clone_donor_timeout_after_network_failure",

    /* The agent sets a member's role and identity. */
    "read_only", "super_read_only", "transaction_read_only", "offline_mode", "event_scheduler", "server_id*",
    "server_uuid",

    /* Paths. The container's root file system is read-only. */
    "basedir", "datadir", "*tmpdir", "*_dir", "*_directory", "innodb_directories", "innodb_*data_file_path",
    "chroot", "pid_file", "log_error", "general_log_file", "slow_query_log_file", "secure_file_priv",
    "language", "log_tc", "log_isam", "innodb_buffer_pool_filename", "innodb_redo_log_archive_dirs",

    /* How the agent, its peers and clients reach mysqld. */
    "socket", "port", "bind_address", "admin_*", "networking", "name_resolve", "ssl", "ssl_ca*", "ssl_cert",
    "ssl_key", "ssl_crl*", "*_key_path", "performance_schema", "autocommit", "completion_type",

    /* What the agent reads: mysqld's log, the list of its threads, and its own and its plugin's settings. */
    "log_error_services", "performance_schema_max_thread_*", "performance_schema_max_metadata_locks",
    "performance_schema_setup_actors_size", "mysqlop_*",

    /* These keep the root account from changing any of the above at run time. */
    "grant_tables", "partial_revokes", "mandatory_roles", "persisted_globals_load", "init_file",
    "plugin_load*", "early_plugin_load",

    /* The agent starts mysqld, and expects it to stay and serve. */
    "user", "daemonize", "initialize*", "upgrade", "validate_config", "help", "version", "defaults_*", "no_defaults",
    "print_defaults", "keyring_migration_*", "exit_info", "gdb",
    NULL,
};

#define ON "on|true|1"
#define OFF "off|false|0"

const RestrictedOption restricted_options[] = {
    /* A page that a power cut has torn is repaired, and any other damage is noticed. */
    {"innodb_doublewrite", ON "|detect_and_recover"},
    {"innodb_checksum_algorithm", "crc32|strict_crc32"},
    {"innodb_log_checksums", ON},
    {"innodb_force_load_corrupted", OFF},
    {"replica_sql_verify_checksum", ON},
    {"slave_sql_verify_checksum", ON},

    /* Writes are synced to disk. innodb_dedicated_server may pick a flush method that does not sync, and
     * sizes mysqld for the whole node. */
    {"innodb_flush_method", "fsync|o_dsync|o_direct"},
    {"innodb_dedicated_server", OFF},

    /* A replica accepts any event that its source can write. */
    {"replica_max_allowed_packet", "1073741824|1024mi?|1gi?"},
    {"slave_max_allowed_packet", "1073741824|1024mi?|1gi?"},

    /* The agent and the other members can open their sessions, and the agent can set up their accounts. */
    {"thread_handling", "one-thread-per-connection|pool-of-threads"},
    {"max_user_connections", "0|[2-9][0-9]|[1-9][0-9][0-9]+", "0, or 20 or more"},
    {"max_prepared_stmt_count", "[1-9][0-9]*", "1 or more"},

    /* The agent sees who holds a lock. */
    {"performance_schema_consumer_global_instrumentation", ON},
    {"performance_schema_consumer_thread_instrumentation", ON},

    /* No log contains a password, and the agent can tell the entries of the slow query log apart. */
    {"log_raw", OFF},
    {"log_short_format", OFF},
    {},
};
/* clang-format on */

static const char *skip_one_prefix(const char *name) {
    STRV_FOREACH (prefix, option_prefixes) {
        const char *rest = text_skip_prefix(name, *prefix);
        if (rest && *rest == '_')
            return rest + 1;
    }
    return NULL;
}

static bool name_matches(const char *name, const char *pattern) {
    /* mysqld may read what is before a dot as the name of a key cache, and the rest as the option. */
    const char *dot = strrchr(name, '.');

    for (const char *rest = dot ? dot + 1 : name; rest; rest = skip_one_prefix(rest))
        if (fnmatch(pattern, rest, 0) == 0)
            return true;
    return false;
}

bool option_is_reserved(const char *name) {
    STRV_FOREACH (pattern, reserved_options)
        if (name_matches(name, *pattern))
            return true;
    return false;
}

static bool value_matches(const char *value, const char *alternatives) {
    _cleanup_free_ char *expression = xasprintf("^(%s)$", alternatives);
    regex_t compiled;

    if (regcomp(&compiled, expression, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
        return false;

    bool matches = regexec(&compiled, value, 0, NULL, 0) == 0;
    regfree(&compiled);
    return matches;
}

static int refuse_value(const RestrictedOption *option, Error *error) {
    _cleanup_free_ char *first = xstrndup(option->values, strcspn(option->values, "|"));

    return error_set(error, -EINVAL, "is managed by mysqlop, and can only be a value such as %s",
                     option->advice ?: first);
}

int option_check_allowed(const char *name, const char *value, Error *error) {
    if (option_is_reserved(name))
        return error_set(error, -EINVAL, "is managed by mysqlop, and cannot be set");

    for (const RestrictedOption *option = restricted_options; option->name; option++) {
        if (!name_matches(name, option->name))
            continue;

        /* Any other prefix, such as skip_, changes what the value means. */
        if (!streq(text_skip_prefix(name, "loose_") ?: name, option->name))
            return error_set(error, -EINVAL, "is managed by mysqlop, and cannot be set");
        if (!value_matches(value, option->values))
            return refuse_value(option, error);
    }
    return 0;
}
