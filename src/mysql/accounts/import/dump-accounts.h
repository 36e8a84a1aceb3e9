/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The accounts of a dump, as they were on its server.
 *
 * A dump has them as rows of the grant tables (rows.h), or as statements such as CREATE USER and GRANT
 * (statements.h). Neither is ever run. Both fill in this model, in whatever order they come, and plan.h then
 * decides what of it the cluster gets. */

#include "lib/base/buffer.h"
#include "lib/base/hashmap.h"
#include "lib/base/json.h"

#define PRIVILEGE_GRANT_OPTION "GRANT OPTION"
#define PLUGIN_NATIVE "mysql_native_password"

/* What privileges are granted on. */
typedef enum GrantLevel {
    GRANT_GLOBAL = 1 << 0,
    GRANT_DATABASE = 1 << 1,
    GRANT_TABLE = 1 << 2,
    GRANT_PROCEDURE = 1 << 3,
    GRANT_FUNCTION = 1 << 4,
} GrantLevel;

typedef struct StaticPrivilege {
    const char *name;
    const char *column; /* in mysql.user and mysql.db */
    unsigned levels;    /* those at which it is part of ALL */
} StaticPrivilege;

/* Ends with a row without a name. The rows up to MARIADB_PRIVILEGE_BITS are in the order of the bits in
 * MariaDB's mysql.global_priv. */
extern const StaticPrivilege static_privileges[];
#define MARIADB_PRIVILEGE_BITS 30

typedef struct DumpGrant {
    GrantLevel level;
    char *database; /* NULL at the global level */
    char *object;   /* the table or routine, or NULL */

    /* The keys are as in a GRANT, such as SELECT or UPDATE (`name`). GRANT OPTION is one of them, except for
     * a dynamic privilege, which has a grant option of its own: that is the value. */
    Json *privileges;
} DumpGrant;

typedef struct DumpAccount {
    char *user;
    char *host;   /* in lower case; empty for a role of MariaDB's */
    bool defined; /* the dump has the account itself, and does not only mention it */
    bool is_role;
    bool unclear; /* something that the dump says about it was not understood */

    char *plugin;             /* NULL if the dump names none */
    Buffer hash, second_hash; /* binary; the second is that of RETAIN CURRENT PASSWORD */
    char *password;           /* from IDENTIFIED BY, in place of a hash */
    bool has_more_factors;
    bool locked, expired;

    const char *tls; /* SSL, X509 or NULL */
    Json *tls_names; /* the values of SUBJECT, ISSUER and CIPHER, by those words */
    Json *limits;    /* numbers, by such words as MAX_USER_CONNECTIONS */
    Json *policies;  /* the rest of a clause, by its first words: "PASSWORD HISTORY" has "5" or "DEFAULT" */
    Json *metadata;  /* of COMMENT and ATTRIBUTE */

    Hashmap *grants;     /* of DumpGrant */
    Json *restrictions;  /* for each global privilege with a partial revoke, one of its databases */
    Json *roles;         /* by the role's key: whether it came WITH ADMIN OPTION */
    Json *default_roles; /* the keys are those of roles */
    bool all_roles_are_default;

    Json *left_out; /* the keys name what it had, and the model has no place for */
} DumpAccount;

typedef struct DumpAccounts {
    Hashmap *accounts;    /* NULL, or DumpAccount by its key, which is `user`@`host` */
    bool partial_revokes; /* the server had that on, so a database's name in a grant is literal */
    char **unread;        /* sentences about what could not be read */
} DumpAccounts;

void dump_accounts_done(DumpAccounts *accounts);

/* Finds an account, or adds one that is not defined. Without a host, that is MariaDB's role of this name if
 * there is one, and otherwise the host is %. */
DumpAccount *dump_accounts_get(DumpAccounts *accounts, const char *user, const char *host);

/* The same as dump_accounts_get(), but returns NULL if the dump has not defined the account. */
DumpAccount *dump_accounts_find(const DumpAccounts *accounts, const char *user, const char *host);

/* Notes, once, that something could not be read. Takes over the sentence, which must not quote the dump. */
void dump_accounts_note_unread(DumpAccounts *accounts, char *sentence);

/* Forgets all about the account but its name, as DROP USER does. */
void dump_accounts_drop(DumpAccounts *accounts, DumpAccount *account);

char *dump_account_key(const DumpAccount *account);

/* Finds the account's privileges on something, or adds an empty set. */
DumpGrant *dump_account_grant(DumpAccount *account, GrantLevel level, const char *database,
                              const char *object);

/* Notes that a global privilege does not count in this database. */
void dump_account_restrict(DumpAccount *account, const char *privilege, const char *database);

/* Returns the key in DumpGrant.privileges. `privilege` may be in any case, and `column` may be NULL. */
char *privilege_key(const char *privilege, const char *column);

/* Whether the key is that of a dynamic privilege, such as ROLE_ADMIN. */
bool privilege_is_dynamic(const char *key);

/* Whether the privilege changes tables or what is defined. Nobody has such a privilege on the database mysql
 * of a cluster. */
bool privilege_writes(const char *privilege);
