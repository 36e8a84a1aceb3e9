/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/accounts/system.h"

#include <openssl/hmac.h>

#include "api/mysql/account.h"
#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"
#include "mysql/client/sql.h"
#include "mysql/server/paths.h"

#define PREAMBLE SQL_SESSION ", sql_log_bin = 0;\n"
#define RECONCILER_QUOTED "`" ACCOUNT_RECONCILER "`@localhost"

void accounts_member_password(const char *key, const char *uuid, char ret[static PASSWORD_SIZE]) {
    uint8_t digest[EVP_MAX_MD_SIZE];

    alloc_check(
        HMAC(EVP_sha256(), key, (int) strlen(key), (const uint8_t *) uuid, strlen(uuid), digest, NULL));
    _cleanup_free_ char *hex = text_hex(digest, PASSWORD_SIZE / 2);
    memcpy(ret, hex, PASSWORD_SIZE);
}

/* Returns the statements that give an account root's privileges. To protect replication, root lacks SUPER and
 * the *_ADMIN privileges that replace it, FILE and SHUTDOWN. The guard (cmd/mysqlop-agent/guard) takes the
 * danger out of ROOT_GUARDED_PRIVILEGES, and out of writes to all databases.
 *
 * mysqlop's own accounts have SYSTEM_USER, so root can neither change them nor use them as definers. */
char *root_grants_for(const char *account) {
    return xasprintf(
        "GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, ALTER, INDEX, REFERENCES, CREATE TEMPORARY TABLES,\n"
        "  LOCK TABLES, CREATE VIEW, SHOW VIEW, CREATE ROUTINE, ALTER ROUTINE, EXECUTE, EVENT, TRIGGER,\n"
        "  CREATE TABLESPACE, SHOW DATABASES, PROCESS, REPLICATION CLIENT, CREATE USER, CREATE ROLE, DROP ROLE,\n"
        "  ROLE_ADMIN, APPLICATION_PASSWORD_ADMIN, SHOW_ROUTINE, XA_RECOVER_ADMIN, " ROOT_GUARDED_PRIVILEGES
        "\n"
        "  ON *.* TO %s WITH GRANT OPTION;\n"
        "SET @grant = CONCAT('GRANT ', IF(VERSION() REGEXP '^8[.][01][.]', 'SET_USER_ID',\n"
        "  'SET_ANY_DEFINER, ALLOW_NONEXISTENT_DEFINER'), ' ON *.* TO %s WITH GRANT OPTION');\n"
        "PREPARE by_version FROM @grant;\n"
        "EXECUTE by_version;\n",
        account, account);
}

static int quote_root_password(const char *password, size_t size, char **ret, Error *error) {
    if (size == 0 || size > PASSWORD_LENGTH_MAX || strlen(password) != size)
        return error_set(error, -EINVAL, "root-password must have 1 to %d bytes, none of them NUL",
                         PASSWORD_LENGTH_MAX);

    *ret = sql_string(password);
    return 0;
}

int accounts_initial_sql(const char *root_password, size_t size, char **ret, Error *error) {
    _cleanup_free_ char *password = NULL, *grants = root_grants_for(ROOT_QUOTED);

    int r = quote_root_password(root_password, size, &password, error);
    if (r < 0)
        return r;

    *ret = xasprintf(PREAMBLE "DROP USER root@localhost;\n"
                              "CREATE USER %s IDENTIFIED WITH caching_sha2_password BY %s;\n%s",
                     ROOT_QUOTED, password, grants);
    return 0;
}

char *accounts_start_sql(const char *agent_password, const char *member_password) {
    _cleanup_free_ char *agent = sql_string(agent_password), *member = sql_string(member_password);
    _cleanup_free_ char *reconciler_grants = root_grants_for(RECONCILER_QUOTED);

    /* CONNECTION_ADMIN keeps replicas connected while their source is in offline_mode. The reconciler's
     * partial revoke marks data that is not migrated yet. */
    return xasprintf(
        PREAMBLE
        "SET @keep_mark = IF(%s, 'REVOKE TRIGGER ON mysql.* FROM " RECONCILER_QUOTED "', 'DO 0');\n"
        "DROP USER IF EXISTS '" ACCOUNT_AGENT "'@localhost, '" ACCOUNT_MEMBER "'@'%%', " RECONCILER_QUOTED
        ";\n"
        "CREATE USER '" ACCOUNT_MEMBER "'@'%%' IDENTIFIED WITH caching_sha2_password BY %s\n"
        "  REQUIRE X509 " PASSWORD_POLICY ";\n"
        "GRANT REPLICATION SLAVE, BACKUP_ADMIN, CONNECTION_ADMIN, SERVICE_CONNECTION_ADMIN, SYSTEM_USER\n"
        "  ON *.* TO '" ACCOUNT_MEMBER "'@'%%';\n"
        "CREATE USER " RECONCILER_QUOTED " IDENTIFIED WITH caching_sha2_password BY %s\n"
        "  " PASSWORD_POLICY ";\n%s"
        "GRANT SYSTEM_USER ON *.* TO " RECONCILER_QUOTED ";\n"
        "PREPARE keep_mark FROM @keep_mark;\n"
        "EXECUTE keep_mark;\n"
        "CREATE USER '" ACCOUNT_AGENT "'@localhost IDENTIFIED WITH caching_sha2_password BY %s\n"
        "  " PASSWORD_POLICY ";\n"
        "GRANT ALL ON *.* TO '" ACCOUNT_AGENT "'@localhost WITH GRANT OPTION;\n",
        GRANTS_AWAIT_MIGRATION, member, agent, reconciler_grants, agent);
}

char *accounts_client_options(const char *user, const char *password) {
    static const char *const escapes[] = {
        ['\b'] = "\\b", ['\t'] = "\\t", ['\n'] = "\\n", ['\r'] = "\\r", ['"'] = "\\\"", ['\\'] = "\\\\",
    };
    Buffer text = {};

    buffer_printf(
        &text, "[client]\nsocket=" PATH_SOCKET "\ndefault-character-set=utf8mb4\nuser=%s\npassword=\"", user);
    for (const unsigned char *p = (const unsigned char *) password; *p; p++)
        if (*p < ELEMENTSOF(escapes) && escapes[*p])
            buffer_puts(&text, escapes[*p]);
        else
            buffer_append(&text, p, 1);
    buffer_puts(&text, "\"\n");
    return buffer_steal(&text);
}
