/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/accounts/console.h"

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"
#include "mysql/accounts/system.h"
#include "mysql/client/sql.h"
#include "mysql/server/paths.h"
#include "mysql/server/session-queries.h"

#define CONSOLE_QUOTED "`" ACCOUNT_CONSOLE "`@`%`"
#define KILL_QUOTED "`" ACCOUNT_KILL "`@localhost"

/* What MySQL's own locked accounts have. */
#define HASH_OF_NO_PASSWORD "$A$005$THISISACOMBINATIONOFINVALIDSALTANDPASSWORDTHATMUSTNEVERBRBEUSED"

/* A host with a netmask is taken to fit. */
#define HOST_FITS "(origin LIKE account.host OR account.host = '' OR LOCATE('/', account.host))"

/* EXECUTE on *.* is common among applications, and lets them call any procedure, so the procedure checks its
 * caller. An account may go on if it has been granted this very procedure, or has CREATE USER, with which it
 * could take over the session's account anyway.
 *
 * A procedure that runs as its definer learns only the name with which its caller has logged in, and from
 * where. So the check must hold for every account that these could stand for, anonymous ones included. */
#define CALLER_IS_REFUSED                                                                           \
    "EXISTS (SELECT 1 FROM mysql.user AS account WHERE account.create_user_priv = 'N'\n"            \
    "    AND (account.user = caller OR (account.user = '' AND account.execute_priv = 'Y'))\n"       \
    "    AND " HOST_FITS "\n"                                                                       \
    "    AND NOT EXISTS (SELECT 1 FROM mysql.procs_priv AS given WHERE given.user = account.user\n" \
    "      AND given.host = account.host AND given.db = 'mysql' AND given.routine_name = '%1$s'\n"  \
    "      AND FIND_IN_SET('Execute', given.proc_priv)))\n"                                         \
    "  OR NOT EXISTS (SELECT 1 FROM mysql.user AS account WHERE account.user = caller AND " HOST_FITS ")"

static void append_procedure(Buffer *sql, const char *name, const char *what) {
    buffer_printf(
        sql,
        "DROP PROCEDURE IF EXISTS mysql.%1$s;\n"
        "DELIMITER $$\n"
        "CREATE DEFINER = " KILL_QUOTED " PROCEDURE mysql.%1$s(id BIGINT UNSIGNED)\n"
        "READS SQL DATA SQL SECURITY DEFINER\n"
        "BEGIN\n"
        "DECLARE caller VARCHAR(32) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;\n"
        "DECLARE origin VARCHAR(255) CHARACTER SET ascii COLLATE ascii_general_ci;\n"
        "SELECT processlist_user, processlist_host INTO caller, origin FROM performance_schema.threads\n"
        "  WHERE processlist_id = CONNECTION_ID() AND name = 'thread/sql/one_connection';\n"
        "IF " CALLER_IS_REFUSED " THEN\n"
        "  SIGNAL SQLSTATE '42000' SET MYSQL_ERRNO = 1227, MESSAGE_TEXT =\n"
        "    'Access denied; you need CREATE USER, or EXECUTE ON PROCEDURE mysql.%1$s';\n"
        "ELSEIF NOT EXISTS (SELECT 1 FROM performance_schema.threads WHERE processlist_id = id) THEN\n"
        "  SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1094, MESSAGE_TEXT = 'Unknown thread id';\n"
        "ELSEIF NOT EXISTS (SELECT 1 FROM performance_schema.threads AS client\n"
        "    WHERE processlist_id = id AND " SESSIONS_OF_USERS ") THEN\n"
        "  SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1095, MESSAGE_TEXT =\n"
        "    'That session belongs to mysqlop or to the server itself';\n"
        "END IF;\n"
        "KILL %2$s id;\n"
        "END$$\n"
        "DELIMITER ;\n",
        name, what);
}

char *console_procedures_sql(void) {
    Buffer sql = {};

    /* With automatic_sp_privileges, DROP PROCEDURE would take away the grants on the procedure, and on this
     * member alone. A later REVOKE would then stop replication here. A procedure keeps the sql_mode that it
     * was created with, and a strict one keeps '12x' from being read as session 12. */
    buffer_puts(&sql, "SET @automatic = @@GLOBAL.automatic_sp_privileges;\n"
                      "SET GLOBAL automatic_sp_privileges = OFF, SESSION sql_mode = 'STRICT_ALL_TABLES';\n"
                      "DROP USER IF EXISTS " KILL_QUOTED ";\n"
                      "CREATE USER " KILL_QUOTED " IDENTIFIED WITH caching_sha2_password\n"
                      "  AS '" HASH_OF_NO_PASSWORD "' " PASSWORD_POLICY " ACCOUNT LOCK;\n"
                      "GRANT SELECT, EXECUTE, CONNECTION_ADMIN, SYSTEM_USER ON *.* TO " KILL_QUOTED ";\n");
    append_procedure(&sql, PROCEDURE_KILL, "CONNECTION");
    append_procedure(&sql, PROCEDURE_KILL_QUERY, "QUERY");
    buffer_puts(&sql, "SET GLOBAL automatic_sp_privileges = @automatic, SESSION sql_mode = '';\n");
    return buffer_steal(&sql);
}

char *console_start_sql(const char *password) {
    _cleanup_free_ char *procedures = console_procedures_sql(), *quoted = sql_string(password);
    _cleanup_free_ char *grants = root_grants_for(CONSOLE_QUOTED);
    Buffer sql = {};

    buffer_printf(&sql,
                  "%sDROP USER IF EXISTS %s;\n"
                  "CREATE USER %s IDENTIFIED WITH caching_sha2_password BY %s\n"
                  "  REQUIRE X509 " PASSWORD_POLICY ";\n"
                  "%sGRANT SERVICE_CONNECTION_ADMIN, SYSTEM_USER ON *.* TO %s;\n",
                  procedures, CONSOLE_QUOTED, CONSOLE_QUOTED, quoted, grants, CONSOLE_QUOTED);

    /* A digest does not say whose statements it counts, so ours must not be counted at all. These sessions
     * still show in the tables that the agent reads: threads, metadata_locks and user_variables_by_thread. */
    STRV_FOREACH (user, STRV(ACCOUNT_AGENT, ACCOUNT_MEMBER, ACCOUNT_RECONCILER, ACCOUNT_CONSOLE))
        buffer_printf(&sql,
                      "INSERT INTO performance_schema.setup_actors VALUES ('%%', '%s', '%%', 'NO', 'NO');\n",
                      *user);
    buffer_puts(&sql, "TRUNCATE performance_schema.events_statements_summary_by_digest;\n");
    return buffer_steal(&sql);
}

char *console_client_options(const char *address, const char *password) {
    return xasprintf("[client]\nhost=%s\nport=%d\nssl-mode=REQUIRED\nssl-cert=" PATH_TLS_CERTIFICATE "\n"
                     "ssl-key=" PATH_TLS_KEY "\ndefault-character-set=utf8mb4\n"
                     "user=" ACCOUNT_CONSOLE "\npassword=%s\n",
                     address, MYSQL_MEMBER_PORT, password);
}
