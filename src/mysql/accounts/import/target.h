/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What an import needs to know about the server that it loads into. A zeroed Target is a server without any
 * account, which serves for the pass that only checks a dump. */

#include "lib/base/json.h"
#include "mysql/accounts/account-row.h"
#include "mysql/accounts/placeholder.h"

#define TARGET_HAS(name) "JSON_CONTAINS_PATH(u.user_attributes, 'one', '$.metadata." name "')"
#define TARGET_BOOLEAN(condition) "CAST(IF(" condition ", 'true', 'false') AS JSON)"

/* Deleting a MySQLUser may lock its account in the same way, but that account has an owner. */
#define TARGET_IS_WAITING                                    \
    TARGET_BOOLEAN("u.account_locked = 'Y' AND " TARGET_HAS( \
        ATTRIBUTE_PLACEHOLDER_LOCK) " AND NOT " TARGET_HAS(ATTRIBUTE_OWNER))
#define TARGET_IS_PLACEHOLDER TARGET_BOOLEAN(TARGET_HAS(ATTRIBUTE_PLACEHOLDER))
#define TARGET_HAS_PARTIAL_REVOKES TARGET_BOOLEAN("@@partial_revokes")

/* Yields the JSON object that target_from_json() takes. */
#define TARGET_QUERY                                                                                         \
    "SELECT JSON_OBJECT('partialRevokes', " TARGET_HAS_PARTIAL_REVOKES ", "                                  \
    "'accounts', (SELECT JSON_ARRAYAGG(JSON_OBJECT('user', u.user, 'host', u.host, "                         \
    "'waiting', " TARGET_IS_WAITING ", 'placeholder', " TARGET_IS_PLACEHOLDER ", "                           \
    "'roles', (SELECT JSON_ARRAYAGG(JSON_OBJECT('user', r.from_user, 'host', r.from_host)) "                 \
    "FROM mysql.role_edges r WHERE r.to_user = u.user AND r.to_host = u.host), "                             \
    "'databases', (SELECT JSON_ARRAYAGG(d.db) FROM mysql.db d WHERE d.user = u.user AND d.host = u.host))) " \
    "FROM mysql.user u), "                                                                                   \
    "'privileges', (SELECT JSON_ARRAYAGG(privilege_type) FROM information_schema.user_privileges "           \
    "WHERE grantee = '''root''@''%''' AND is_grantable = 'YES'), "                                           \
    "'plugins', (SELECT JSON_ARRAYAGG(plugin_name) FROM information_schema.plugins "                         \
    "WHERE plugin_type = 'AUTHENTICATION' AND plugin_status = 'ACTIVE'))"

typedef struct Target {
    bool partial_revokes; /* a database's name in a grant is literal, and not a pattern */
    char **privileges;    /* those that root may grant */
    char **plugins;       /* for authentication */

    /* By user and then by host, an object with these keys:
     *
     *   waiting      an import has created and locked the account, and nobody has unlocked it
     *   placeholder  it was created for a definer, and has not got privileges of its own since
     *   roles        those that it holds, each with a `user` and a `host`
     *   databases    those on which it has privileges, as mysql.db names them */
    Json *accounts;
} Target;

Target target_from_json(Json *json);
int target_read(Sql *sql, Target *ret, Error *error);
void target_done(Target *target);
#define _cleanup_target_ _cleanup_(target_done)

/* Returns NULL if there is no such account. The host must be in lower case. */
static inline Json *target_account(const Target *target, const char *user, const char *host) {
    return json_get(target->accounts, user, host);
}

/* Returns what to write in a GRANT so that it covers this database and no other, without quotes. */
char *target_grant_name(const Target *target, const char *database);
