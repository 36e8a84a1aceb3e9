/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The parts of mysqld's binary interface for plugins that the guard uses. They are the same in 8.0, 8.4 and
 * 9.x. MySQL's own headers are C++ and belong to one version, so the layouts are declared here. A structure
 * that only mysqld allocates ends with the last member that the guard reads.
 *
 * tests/e2e/cluster/test_mysql.py tries each of them against each version. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define _exported_ __attribute__((visibility("default")))

typedef struct Session Session; /* THD */

typedef struct MysqldText {
    const char *data;
    size_t size;
} MysqldText;

static inline bool mysqld_text_is(MysqldText text, const char *other) {
    return text.size == strlen(other) && memcmp(text.data, other, text.size) == 0;
}

/* ---- A plugin's declaration */

#define PLUGIN_INTERFACE_VERSION 0x010B
#define SERVICE_VERSION 0x0100
#define PLUGIN_TYPE_AUDIT 5
#define PLUGIN_LICENSE_PERMISSIVE 2

#define VARIABLE_BOOL 0x0001
#define VARIABLE_NOT_AN_OPTION 0x0800

typedef struct BoolVariable {
    int flags;
    const char *name, *description;
    void *check, *update;
    bool *value;
    bool initial;
} BoolVariable;

typedef struct PluginDeclaration {
    int type;
    void *descriptor;
    const char *name, *author, *description;
    int license;
    int (*init)(void *plugin);
    int (*check_uninstall)(void *plugin);
    int (*deinit)(void *plugin);
    unsigned version;
    void *status_variables;
    BoolVariable **variables;
    void *reserved;
    unsigned long flags;
} PluginDeclaration;

/* ---- Audit events. A handler that does not return 0 ends the statement or command before it has begun. */

#define AUDIT_INTERFACE_VERSION 0x0401

typedef enum AuditClass {
    AUDIT_CONNECTION = 1,
    AUDIT_PARSE = 2,
    AUDIT_TABLE_ACCESS = 4,
    AUDIT_COMMAND = 8,
    AUDIT_QUERY = 9,
    AUDIT_CLASS_COUNT = 11,
} AuditClass;

/* The subclasses, of which a plugin asks for a mask in each class. */
#define CONNECTION_LOGINS (1U << 0 | 1U << 2) /* the first, and a change of user */
#define PARSE_BEFORE (1U << 0)
#define TABLE_ACCESS_WRITES (1U << 1 | 1U << 2 | 1U << 3) /* insert, update and delete */
#define COMMAND_START (1U << 0)
#define QUERY_START (1U << 0)
#define QUERY_NESTED_START (1U << 1) /* of a statement in a stored program */

typedef struct AuditDescriptor {
    int interface_version;
    void (*release)(Session *session);
    int (*notify)(Session *session, AuditClass class, const void *event);
    unsigned long subclasses[AUDIT_CLASS_COUNT];
} AuditDescriptor;

/* enum_server_command: the first byte of a client's packet. */
typedef enum Command {
    COM_INIT_DB = 2,
    COM_REFRESH = 7,
    COM_BINLOG_DUMP = 18,
    COM_BINLOG_DUMP_GTID = 30,
    COM_CLONE = 32,
} Command;

/* enum_sql_command, to which MySQL only appends. */
typedef enum Statement {
    STATEMENT_CREATE_TABLE = 1,
    STATEMENT_CREATE_INDEX = 2,
    STATEMENT_ALTER_TABLE = 3,
    STATEMENT_UPDATE = 4,
    STATEMENT_INSERT = 5,
    STATEMENT_INSERT_SELECT = 6,
    STATEMENT_DELETE = 7,
    STATEMENT_TRUNCATE = 8,
    STATEMENT_DROP_TABLE = 9,
    STATEMENT_DROP_INDEX = 10,
    STATEMENT_LOAD = 30,
    STATEMENT_GRANT = 34,
    STATEMENT_USE = 35,
    STATEMENT_CREATE_DATABASE = 36,
    STATEMENT_REPAIR = 39,
    STATEMENT_REPLACE = 40,
    STATEMENT_REPLACE_SELECT = 41,
    STATEMENT_CREATE_LOADABLE_FUNCTION = 42,
    STATEMENT_DROP_FUNCTION = 43,
    STATEMENT_REVOKE = 44,
    STATEMENT_FLUSH = 49,
    STATEMENT_ANALYZE = 51,
    STATEMENT_RENAME_TABLE = 64,
    STATEMENT_RESET = 65,
    STATEMENT_DELETE_MULTI = 74,
    STATEMENT_UPDATE_MULTI = 75,
    STATEMENT_CREATE_USER = 84,
    STATEMENT_DROP_USER = 85,
    STATEMENT_RENAME_USER = 86,
    STATEMENT_REVOKE_ALL = 87,
    STATEMENT_CREATE_PROCEDURE = 89,
    STATEMENT_CREATE_FUNCTION = 90,
    STATEMENT_DROP_PROCEDURE = 92,
    STATEMENT_ALTER_PROCEDURE = 93,
    STATEMENT_ALTER_FUNCTION = 94,
    STATEMENT_CREATE_VIEW = 102,
    STATEMENT_DROP_VIEW = 103,
    STATEMENT_XA_START = 106,
    STATEMENT_XA_COMMIT = 109,
    STATEMENT_XA_ROLLBACK = 110,
    STATEMENT_INSTALL_PLUGIN = 115,
    STATEMENT_UNINSTALL_PLUGIN = 116,
    STATEMENT_ALTER_USER = 134,
    STATEMENT_SET_PASSWORD = 138,
    STATEMENT_INSTALL_COMPONENT = 140,
    STATEMENT_UNINSTALL_COMPONENT = 141,
    STATEMENT_SET_DEFAULT_ROLE = 147,
    STATEMENT_CLONE = 153,
} Statement;

typedef struct ConnectionEvent {
    unsigned subclass;
    int status;
    unsigned long connection;
    MysqldText user, account_user, external_user, proxy_user, host, address, database;
} ConnectionEvent;

#define PARSE_REWRITTEN 1U

typedef struct ParseEvent {
    unsigned subclass;
    unsigned *flags;
    MysqldText text;
    MysqldText *replacement;
} ParseEvent;

typedef struct CommandEvent {
    unsigned subclass;
    int status;
    unsigned long connection;
    Command command;
} CommandEvent;

typedef struct QueryEvent {
    unsigned subclass;
    int status;
    unsigned long connection;
    Statement statement;
    MysqldText text;
} QueryEvent;

typedef struct TableAccessEvent {
    unsigned subclass;
    unsigned long connection;
    Statement statement;
    MysqldText text;
    const void *charset;
    MysqldText database, table;
} TableAccessEvent;

/* ---- Observers of the binlog. mysqld calls them in the order of their registration. A position is the end
 * of an event. */

typedef struct StorageObserver {
    uint32_t size;
    int (*after_flush)(void *parameters, const char *file, uint64_t position);
    int (*after_sync)(void *parameters, const char *file, uint64_t position);
} StorageObserver;

#define TRANSMIT_OBSERVE 1U /* call before_send() for this reader */

typedef struct TransmitParameters {
    uint32_t server_id;
    uint32_t flags;
} TransmitParameters;

typedef struct TransmitObserver {
    uint32_t size;
    int (*start)(TransmitParameters *parameters, const char *file, uint64_t position);
    void *stop, *reserve_header;
    int (*before_send)(TransmitParameters *parameters, uint8_t *packet, unsigned long size, const char *file,
                       uint64_t position);
    void *after_send, *after_reset;
} TransmitObserver;

int register_binlog_storage_observer(StorageObserver *observer, void *plugin);
int unregister_binlog_storage_observer(StorageObserver *observer, void *plugin);
int register_binlog_transmit_observer(TransmitObserver *observer, void *plugin);
int unregister_binlog_transmit_observer(TransmitObserver *observer, void *plugin);

/* ---- The rest acts on the calling thread's session. */

#define ER_SPECIFIC_ACCESS_DENIED_ERROR 1227
#define ER_SOURCE_FATAL_ERROR_READING_BINLOG 1236
#define ER_OPTION_PREVENTS_STATEMENT 1290
#define ER_TABLEACCESS_DENIED_ERROR 1142

void my_message_sql(unsigned number, const char *message, int flags);
int thd_killed(const Session *session); /* takes NULL */
int get_user_var_int(const char *name, long long *ret, int *ret_is_null);

extern bool read_only;
extern char server_version[];
