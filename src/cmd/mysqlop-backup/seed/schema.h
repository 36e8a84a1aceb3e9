/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The databases, tablespaces and tables of a dump: how they are read from the upstream, and created here. */

#include "lib/base/hashmap.h"
#include "lib/gtid.h"
#include "mysql/client/sql.h"

#define SCHEMA_SYSTEM_DATABASES "('mysql', 'sys', 'information_schema', 'performance_schema')"

/* The condition for a row of information_schema.tables. MySQL's own tables in the database mysql are left
 * out. Others there, such as mysqlop's and those of RDS, are copied, since the binlog has writes to them. */
#define SCHEMA_COPIED_TABLES                                                                              \
    "(table_schema NOT IN " SCHEMA_SYSTEM_DATABASES " OR (table_schema = 'mysql' AND table_name NOT IN (" \
    "'columns_priv', 'component', 'db', 'default_roles', 'engine_cost', 'func', 'general_log',"           \
    "'global_grants', 'gtid_executed', 'help_category', 'help_keyword', 'help_relation', 'help_topic',"   \
    "'innodb_index_stats', 'innodb_table_stats', 'ndb_binlog_index', 'password_history', 'plugin',"       \
    "'procs_priv', 'proxies_priv', 'replication_asynchronous_connection_failover',"                       \
    "'replication_asynchronous_connection_failover_managed', 'replication_group_configuration_version',"  \
    "'replication_group_member_actions', 'role_edges', 'server_cost', 'servers', 'slave_master_info',"    \
    "'slave_relay_log_info', 'slave_worker_info', 'slow_log', 'tables_priv', 'time_zone',"                \
    "'time_zone_leap_second', 'time_zone_name', 'time_zone_transition', 'time_zone_transition_type',"     \
    "'user', 'general_log_backup', 'slow_log_backup', '" SCHEMA_PROGRESS_NAME "')))"

/* Lists the tables that are complete here, and with a refused_chunk those that could not be copied exactly.
 * It exists only while a dump is unfinished. */
#define SCHEMA_PROGRESS_NAME "mysqlop_seed"
#define SCHEMA_PROGRESS_TABLE "mysql." SCHEMA_PROGRESS_NAME

typedef struct SchemaDatabase {
    char *name, *collation;
    bool read_only;
} SchemaDatabase;

typedef struct SchemaTable {
    char *database, *name;
    char *quoted; /* both, and the table's key in maps */
    char *definition;
    char *signature;     /* the same in two readings only if the table is; AUTO_INCREMENT is no part of it */
    uint64_t rows, size; /* estimates */

    /* If the primary key's first column can divide the table: its quoted name, and an expression that gives
     * its value as a literal. */
    char *key, *key_literal;

    char **parents;   /* the quoted tables that its foreign keys refer to */
    bool is_referred; /* by a foreign key */

    /* The dump's progress. */
    char *later_indexes; /* the clauses of an ALTER TABLE that is due once the rows are in */
    bool is_complete;
    char *refused_chunk; /* the condition of rows that could not be copied exactly, in this run or the last */
    char *refusal;       /* the cause and the remedy, if this run has found that */
    GtidSet read_until;  /* what the upstream had executed when the last of its rows were read */
} SchemaTable;

typedef struct Schema {
    SchemaDatabase *databases;
    size_t n_databases;
    SchemaTable *tables; /* the largest first */
    size_t n_tables;
    Hashmap *by_name;
    char **tablespaces; /* statements that create the general ones */
} Schema;

void schema_done(Schema *schema);

/* Reads names and estimates alone, from any server. */
int schema_list(Sql *sql, Schema *ret, Error *error);

/* Reads everything. The result is that of one moment only if no DDL ran meanwhile, which history.h tells. */
int schema_read(Sql *sql, Schema *ret, Error *error);

/* Drops every table that is not complete in the schema, and every database that is not in it. */
int schema_drop_others(Sql *local, const Schema *schema, Error *error);

/* Creates what is missing. Large tables are left without their plain indexes, since sorting builds those
 * faster. */
int schema_create(Sql *local, Schema *schema, Error *error);

/* Sets READ ONLY of those databases that have it in the schema. */
int schema_set_read_only(Sql *local, const Schema *schema, bool read_only, Error *error);

int schema_use(Sql *sql, const char *database, Error *error);
