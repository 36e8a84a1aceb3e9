/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/guard/statements.h"

#include "cmd/mysqlop-agent/guard/current-database.h"
#include "cmd/mysqlop-agent/guard/session.h"
#include "cmd/mysqlop-agent/guard/target.h"

#define NO_RESET "Access denied; mysqlop manages the binlogs and replication, so RESET is refused"
#define NO_REFRESH "Access denied; COM_REFRESH can erase the binlogs, so mysqlop refuses it. Use FLUSH"
#define NO_CLONE "Access denied; mysqlop clones members itself. For a copy of the data, take a MySQLBackup"
#define NO_PLUGINS "Access denied; under mysqlop, plugins are loaded by spec.config.plugins"
#define NO_ACCOUNTS "Access denied; you need the CREATE USER privilege to change other accounts"
#define NO_SYSTEM_DUMP \
    "Access denied; mysqlop keeps the database mysql read-only. Load this dump with mysqlopctl import"
#define NO_SYSTEM_WRITES \
    "Command denied; mysqlop keeps the database mysql read-only. Use CREATE USER, ALTER USER and GRANT"
#define NO_ROTATION \
    "Access denied; under mysqlop, clients cannot rotate the binlog. FLUSH the other logs by name"
#define NO_HOSTS \
    "Access denied; replicas of MySQL 8.4 would stop at this statement. Send FLUSH HOSTS by itself"
#define NO_GRANT "Access denied; that privilege could break replication or failover, so root lacks it too"

/* Root's dynamic privileges (mysql/accounts/system.c), and those that are a part of its RELOAD. */
static const char *const grantable[] = {
    "ALLOW_NONEXISTENT_DEFINER",
    "APPLICATION_PASSWORD_ADMIN",
    "BACKUP_ADMIN",
    "FLUSH_OPTIMIZER_COSTS",
    "FLUSH_PRIVILEGES",
    "FLUSH_STATUS",
    "FLUSH_TABLES",
    "FLUSH_USER_RESOURCES",
    "ROLE_ADMIN",
    "SET_ANY_DEFINER",
    "SET_USER_ID",
    "SHOW_ROUTINE",
    "XA_RECOVER_ADMIN",
    NULL,
};

/* Whether the statement that this thread runs has opened a table yet. */
static __thread bool target_seen;

static int refuse_client(Session *session, const char *message) {
    return session_is_trusted(session) ? 0 : session_refuse(ER_SPECIFIC_ACCESS_DENIED_ERROR, message);
}

int statements_check_command(Session *session, const CommandEvent *event) {
    /* The event does not say what a COM_REFRESH is to refresh. */
    if (event->command == COM_REFRESH)
        return refuse_client(session, NO_REFRESH);
    if (event->command == COM_CLONE && !session_is_member(session))
        return refuse_client(session, NO_CLONE);
    return 0;
}

static int check_target(Session *session, const QueryEvent *event, TargetSyntax syntax) {
    if (session_is_trusted(session) ||
        !target_is_in_system_database(event->text.data, event->text.size, syntax,
                                      current_database_is_system(session, event)))
        return 0;
    return session_refuse(ER_TABLEACCESS_DENIED_ERROR, NO_SYSTEM_WRITES);
}

static int check_accounts(Session *session) {
    return session_manages_accounts_by_writing(session) ? refuse_client(session, NO_ACCOUNTS) : 0;
}

static int check_flush(Session *session, const QueryEvent *event) {
    const MysqldText *text = &event->text;

    /* A rotation does not wait for an XA COMMIT or an ANALYZE that awaits its acknowledgement. The new file's
     * header then lacks that GTID, so a replica that connects skips it, and acknowledges a later position. */
    if (target_flushes(text->data, text->size, "LOGS"))
        return refuse_client(session, NO_ROTATION);

    if (target_flushes(text->data, text->size, "HOSTS") && !target_flushes(text->data, text->size, "LOCAL") &&
        !target_flushes(text->data, text->size, "NO_WRITE_TO_BINLOG"))
        return refuse_client(session, NO_HOSTS);
    return 0;
}

/* MySQL lets whoever may update the database mysql grant and revoke every dynamic privilege. */
static int check_grant(Session *session, const QueryEvent *event) {
    const MysqldText *text = &event->text;

    if (event->statement == STATEMENT_GRANT &&
        target_has_dynamic_privilege(text->data, text->size, grantable))
        return refuse_client(session, NO_GRANT);
    if (target_has_dynamic_privilege(text->data, text->size, (const char *const[]){NULL}))
        return check_accounts(session);
    return 0;
}

static bool is_about_own_account(Session *session, const QueryEvent *event) {
    const char *user, *host;

    session_account(session, &user, &host);
    return target_is_account(event->text.data, event->text.size, user, host);
}

int statements_check_query(Session *session, const QueryEvent *event) {
    target_seen = false;

    switch (event->statement) {
    case STATEMENT_RESET:
        return refuse_client(session, NO_RESET);

    case STATEMENT_FLUSH:
        return check_flush(session, event);

    case STATEMENT_CLONE:
        return refuse_client(session, NO_CLONE);

    case STATEMENT_INSTALL_PLUGIN:
    case STATEMENT_UNINSTALL_PLUGIN:
    case STATEMENT_INSTALL_COMPONENT:
    case STATEMENT_UNINSTALL_COMPONENT:
    case STATEMENT_CREATE_LOADABLE_FUNCTION:
        return refuse_client(session, NO_PLUGINS);

    case STATEMENT_CREATE_DATABASE:
        return target_is_system_database(event->text.data, event->text.size)
                   ? refuse_client(session, NO_SYSTEM_DUMP)
                   : 0;

    case STATEMENT_CREATE_USER:
    case STATEMENT_DROP_USER:
    case STATEMENT_RENAME_USER:
    case STATEMENT_REVOKE_ALL:
        return check_accounts(session);

    case STATEMENT_GRANT:
    case STATEMENT_REVOKE:
        return check_grant(session, event);

    case STATEMENT_ALTER_USER:
    case STATEMENT_SET_PASSWORD:
    case STATEMENT_SET_DEFAULT_ROLE:
        return is_about_own_account(session, event) ? 0 : check_accounts(session);

    /* mysqld reports no access to the tables of GTIDs and replication state, so the text has to tell. */
    case STATEMENT_INSERT:
    case STATEMENT_INSERT_SELECT:
    case STATEMENT_REPLACE:
    case STATEMENT_REPLACE_SELECT:
    case STATEMENT_UPDATE:
    case STATEMENT_DELETE:
    case STATEMENT_TRUNCATE:
        return check_target(session, event, TARGET_ROWS);

    case STATEMENT_LOAD:
    case STATEMENT_CREATE_TABLE:
    case STATEMENT_CREATE_VIEW:
    case STATEMENT_CREATE_PROCEDURE:
    case STATEMENT_ALTER_PROCEDURE:
    case STATEMENT_DROP_PROCEDURE:
    case STATEMENT_CREATE_FUNCTION:
    case STATEMENT_ALTER_FUNCTION:
    case STATEMENT_DROP_FUNCTION:
        return check_target(session, event, TARGET_ONE);

    case STATEMENT_ALTER_TABLE:
        return check_target(session, event, TARGET_ALTER);

    case STATEMENT_DROP_TABLE:
    case STATEMENT_RENAME_TABLE:
    case STATEMENT_DROP_VIEW:
        return check_target(session, event, TARGET_LIST);

    case STATEMENT_CREATE_INDEX:
    case STATEMENT_DROP_INDEX:
        return check_target(session, event, TARGET_INDEX);

    default:
        return 0;
    }
}

/* This catches what the text does not show: a write through a view, or to one of several tables. */
int statements_check_table_access(Session *session, const TableAccessEvent *event) {
    /* For a statement that writes to one table, mysqld reports those of its subqueries as written too. The
     * table that is written comes first. */
    bool is_target = !target_seen || event->statement == STATEMENT_UPDATE_MULTI ||
                     event->statement == STATEMENT_DELETE_MULTI;

    target_seen = true;
    if (!is_target || !mysqld_text_is(event->database, "mysql") || session_is_trusted(session))
        return 0;
    return session_refuse(ER_TABLEACCESS_DENIED_ERROR, NO_SYSTEM_WRITES);
}
