/* SPDX-License-Identifier: Apache-2.0 */

/* The guard: a plugin that runs inside each member's mysqld, so that root can have the privileges that
 * people's tools need. statements.h and standby.h say what it refuses, rewrite.h what it replaces, and
 * readers.h what it does for readers of the binlog.
 *
 * It is linked against nothing, and so loads beside any image's C library. mysqld/guard-loader.c says how
 * mysqld finds it. */

#include "cmd/mysqlop-agent/guard/current-database.h"
#include "cmd/mysqlop-agent/guard/readers.h"
#include "cmd/mysqlop-agent/guard/rewrite.h"
#include "cmd/mysqlop-agent/guard/session.h"
#include "cmd/mysqlop-agent/guard/standby.h"
#include "cmd/mysqlop-agent/guard/statements.h"
#include "mysql/server/guard.h"

static void *self;

static int on_event(Session *session, AuditClass class, const void *event) {
    switch (class) {
    case AUDIT_CONNECTION:
        current_database_note_login(event);
        return 0;
    case AUDIT_PARSE:
        rewrite_query(session, event);
        return 0;
    case AUDIT_COMMAND:
        current_database_note_command(event);
        return statements_check_command(session, event) || readers_check_command(session, event);
    case AUDIT_QUERY:
        current_database_note_query(event);
        return statements_check_query(session, event) || standby_check_query(session, event);
    case AUDIT_TABLE_ACCESS:
        return statements_check_table_access(session, event);
    default:
        return 0;
    }
}

static int on_init(void *plugin) {
    self = plugin;
    return session_services_acquire() || readers_attach(plugin);
}

static int on_deinit(void *plugin) {
    readers_detach(self);
    session_services_release();
    return 0;
}

static AuditDescriptor audit = {
    .interface_version = AUDIT_INTERFACE_VERSION,
    .notify = on_event,
    .subclasses =
        {
            [AUDIT_CONNECTION] = CONNECTION_LOGINS,
            [AUDIT_PARSE] = PARSE_BEFORE,
            [AUDIT_COMMAND] = COMMAND_START,
            [AUDIT_QUERY] = QUERY_START | QUERY_NESTED_START,
            [AUDIT_TABLE_ACCESS] = TABLE_ACCESS_WRITES,
        },
};

static BoolVariable *variables[] = {&readers_on_replica_variable, &standby_variable, NULL};

/* mysqld looks these three up by name. */
_exported_ int
    plugin_interface_version __asm__("_mysql_plugin_interface_version_") = PLUGIN_INTERFACE_VERSION;
_exported_ int plugin_declaration_size __asm__("_mysql_sizeof_struct_st_plugin_") = sizeof(PluginDeclaration);
_exported_ PluginDeclaration plugin_declarations[] __asm__("_mysql_plugin_declarations_") = {
    {
        .type = PLUGIN_TYPE_AUDIT,
        .descriptor = &audit,
        .name = GUARD_PLUGIN,
        .author = "mysqlop",
        .description = "Keeps clients from breaking the promises of failover",
        .license = PLUGIN_LICENSE_PERMISSIVE,
        .init = on_init,
        .deinit = on_deinit,
        .version = 0x0100,
        .variables = variables,
    },
    {},
};
