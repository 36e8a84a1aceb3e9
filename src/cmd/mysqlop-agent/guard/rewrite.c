/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/guard/rewrite.h"

#include <stdio.h>
#include <strings.h>

#include "cmd/mysqlop-agent/guard/session.h"
#include "cmd/mysqlop-agent/guard/target.h"
#include "mysql/accounts/console.h"

#define STATEMENT_SIZE_MAX 48

/* SHOW REPLICA STATUS has other names for its columns. These are the columns that performance_schema knows.
 */
#define REPLICA_STATUS                                                                                        \
    "SELECT host AS Master_Host, port AS Master_Port, "                                                       \
    "CASE receiver.service_state WHEN 'ON' THEN 'Yes' WHEN 'OFF' THEN 'No' ELSE 'Connecting' END "            \
    "AS Slave_IO_Running, IF(applier.service_state = 'ON', 'Yes', 'No') AS Slave_SQL_Running, "               \
    "CASE WHEN applier.service_state = 'ON' THEN IFNULL(behind, IF(receiver.service_state = 'ON', 0, NULL)) " \
    "END AS Seconds_Behind_Master, "                                                                          \
    "receiver.last_error_number AS Last_IO_Errno, receiver.last_error_message AS Last_IO_Error, "             \
    "error_number AS Last_SQL_Errno, error_message AS Last_SQL_Error, source_uuid AS Master_UUID, "           \
    "received_transaction_set AS Retrieved_Gtid_Set, @@global.gtid_executed AS Executed_Gtid_Set, "           \
    "auto_position + 0 = 1 AS Auto_Position, channel_name AS Channel_Name "                                   \
    "FROM performance_schema.replication_connection_configuration "                                           \
    "JOIN performance_schema.replication_connection_status AS receiver USING (channel_name) "                 \
    "JOIN performance_schema.replication_applier_status AS applier USING (channel_name) "                     \
    "JOIN (SELECT MAX(last_error_number) AS error_number, MAX(last_error_message) AS error_message, "         \
    "MAX(IF(applying_transaction = '', NULL, GREATEST(0, FLOOR(UNIX_TIMESTAMP(NOW(6)) "                       \
    "- UNIX_TIMESTAMP(applying_transaction_immediate_commit_timestamp))))) AS behind "                        \
    "FROM performance_schema.replication_applier_status_by_worker) AS workers"

#define REFUSE_QUOTE                                                  \
    "SIGNAL SQLSTATE '42000' SET MYSQL_ERRNO = 1235, MESSAGE_TEXT = " \
    "'MySQL logs a quote or backslash in REQUIRE in a form that would stop the replicas'"

typedef struct Replacement {
    const char *text, *replacement;
} Replacement;

static const Replacement renamed[] = {
    {"SHOW MASTER STATUS", "SHOW BINARY LOG STATUS"},
    {"SHOW SLAVE HOSTS", "SHOW REPLICAS"},
    {"SHOW SLAVE STATUS", REPLICA_STATUS},
    {},
};

static const Replacement unlogged[] = {
    {"FLUSH HOSTS", "FLUSH LOCAL HOSTS"},
    {"FLUSH TABLES", "FLUSH LOCAL TABLES"},
    {},
};

/* The longest keywords first. */
static const struct {
    const char *keywords, *procedure;
} kills[] = {
    {"KILL CONNECTION ", PROCEDURE_KILL},
    {"KILL QUERY ", PROCEDURE_KILL_QUERY},
    {"KILL ", PROCEDURE_KILL},
};

struct MallocService {
    void *unused[5];
    char *(*strdup)(unsigned key, const char *text, int flags);
};

_exported_ const MallocService *mysql_malloc_service = (void *) SERVICE_VERSION;

/* mysqld frees the copy. */
static void replace(const ParseEvent *event, const char *text) {
    char *copy = mysql_malloc_service->strdup(0, text, 0);

    if (!copy)
        return;
    *event->replacement = (MysqldText){copy, strlen(copy)};
    *event->flags |= PARSE_REWRITTEN;
}

static const char *find_replacement(const Replacement *row, const char *text) {
    while (row->text && strcasecmp(text, row->text) != 0)
        row++;
    return row->replacement;
}

static void rewrite_show(const ParseEvent *event, const char *text) {
    const char *replacement = find_replacement(renamed, text);

    /* 8.1 to 8.3 have the old statements too. */
    if (replacement && (strncmp(server_version, "8.", 2) != 0 || server_version[2] >= '4'))
        replace(event, replacement);
}

static void rewrite_flush(Session *session, const ParseEvent *event, const char *text) {
    const char *replacement = find_replacement(unlogged, text);

    if (replacement && !session_is_trusted(session))
        replace(event, replacement);
}

static void rewrite_kill(Session *session, const ParseEvent *event, const char *text) {
    for (size_t i = 0; i < sizeof(kills) / sizeof(*kills); i++) {
        size_t size = strlen(kills[i].keywords);
        const char *user, *host;
        char call[2 * STATEMENT_SIZE_MAX];

        if (strncasecmp(text, kills[i].keywords, size) != 0)
            continue;

        /* Drivers quote a number that is given to them as a parameter. */
        const char *id = text + size;
        session_account(session, &user, &host);
        bool is_root = strcmp(user, "root") == 0 || strcmp(user, ACCOUNT_CONSOLE) == 0;
        if (!is_root || strcmp(host, "%") != 0 || id[strspn(id, "0123456789'")] != '\0')
            return;

        snprintf(call, sizeof(call), "CALL mysql.%s(%s)", kills[i].procedure, id);
        return replace(event, call);
    }
}

void rewrite_query(Session *session, const ParseEvent *event) {
    char text[STATEMENT_SIZE_MAX];

    if (target_requires_quote(event->text.data, event->text.size) && !session_is_trusted(session))
        return replace(event, REFUSE_QUOTE);

    /* mysqld has removed blanks and semicolons from both ends. */
    if (event->text.size >= sizeof(text))
        return;
    memcpy(text, event->text.data, event->text.size);
    text[event->text.size] = '\0';

    rewrite_show(event, text);
    rewrite_flush(session, event, text);
    rewrite_kill(session, event, text);
}
