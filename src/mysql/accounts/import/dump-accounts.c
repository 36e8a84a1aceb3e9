/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/accounts/import/dump-accounts.h"

#include <ctype.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "mysql/accounts/privileges.h"

#define UNREAD_MAX 100

#define UP_TO_DATABASE (GRANT_GLOBAL | GRANT_DATABASE)
#define UP_TO_TABLE (UP_TO_DATABASE | GRANT_TABLE)
#define UP_TO_ROUTINE (UP_TO_DATABASE | GRANT_PROCEDURE | GRANT_FUNCTION)

const StaticPrivilege static_privileges[] = {
    {"SELECT", "Select_priv", UP_TO_TABLE},
    {"INSERT", "Insert_priv", UP_TO_TABLE},
    {"UPDATE", "Update_priv", UP_TO_TABLE},
    {"DELETE", "Delete_priv", UP_TO_TABLE},
    {"CREATE", "Create_priv", UP_TO_TABLE},
    {"DROP", "Drop_priv", UP_TO_TABLE},
    {"RELOAD", "Reload_priv", GRANT_GLOBAL},
    {"SHUTDOWN", "Shutdown_priv", GRANT_GLOBAL},
    {"PROCESS", "Process_priv", GRANT_GLOBAL},
    {"FILE", "File_priv", GRANT_GLOBAL},
    {PRIVILEGE_GRANT_OPTION, "Grant_priv", 0},
    {"REFERENCES", "References_priv", UP_TO_TABLE},
    {"INDEX", "Index_priv", UP_TO_TABLE},
    {"ALTER", "Alter_priv", UP_TO_TABLE},
    {"SHOW DATABASES", "Show_db_priv", GRANT_GLOBAL},
    {"SUPER", "Super_priv", GRANT_GLOBAL},
    {"CREATE TEMPORARY TABLES", "Create_tmp_table_priv", UP_TO_DATABASE},
    {"LOCK TABLES", "Lock_tables_priv", UP_TO_DATABASE},
    {"EXECUTE", "Execute_priv", UP_TO_ROUTINE},
    {"REPLICATION SLAVE", "Repl_slave_priv", GRANT_GLOBAL},
    {"REPLICATION CLIENT", "Repl_client_priv", GRANT_GLOBAL},
    {"CREATE VIEW", "Create_view_priv", UP_TO_TABLE},
    {"SHOW VIEW", "Show_view_priv", UP_TO_TABLE},
    {"CREATE ROUTINE", "Create_routine_priv", UP_TO_DATABASE},
    {"ALTER ROUTINE", "Alter_routine_priv", UP_TO_ROUTINE},
    {"CREATE USER", "Create_user_priv", GRANT_GLOBAL},
    {"EVENT", "Event_priv", UP_TO_DATABASE},
    {"TRIGGER", "Trigger_priv", UP_TO_TABLE},
    {"CREATE TABLESPACE", "Create_tablespace_priv", GRANT_GLOBAL},
    {"DELETE HISTORY", "Delete_history_priv", 0},
    {"CREATE ROLE", "Create_role_priv", GRANT_GLOBAL},
    {"DROP ROLE", "Drop_role_priv", GRANT_GLOBAL},
    {},
};

/* The names in the grant tables' SET columns, and those of MariaDB. */
static const struct {
    const char *other, *name;
} synonyms[] = {
    {"GRANT", PRIVILEGE_GRANT_OPTION},
    {"BINLOG MONITOR", "REPLICATION CLIENT"},
    {"REPLICATION REPLICA", "REPLICATION SLAVE"},
    {"DELETE VERSIONING ROWS", "DELETE HISTORY"},
};

static void grant_free(void *p) {
    DumpGrant *grant = p;

    free(grant->database);
    free(grant->object);
    json_unref(grant->privileges);
    free(grant);
}

/* Takes over the user and the host. */
static void account_init(DumpAccount *account, char *user, char *host) {
    *account = (DumpAccount){
        .user = user,
        .host = host,
        .tls_names = json_new_object(),
        .limits = json_new_object(),
        .policies = json_new_object(),
        .metadata = json_new_object(),
        .grants = hashmap_new(grant_free),
        .restrictions = json_new_object(),
        .roles = json_new_object(),
        .default_roles = json_new_object(),
        .left_out = json_new_object(),
    };
}

static void account_done(DumpAccount *account) {
    free(account->user);
    free(account->host);
    free(account->plugin);
    buffer_done(&account->hash);
    buffer_done(&account->second_hash);
    free(account->password);
    json_unref(account->tls_names);
    json_unref(account->limits);
    json_unref(account->policies);
    json_unref(account->metadata);
    hashmap_free(account->grants);
    json_unref(account->restrictions);
    json_unref(account->roles);
    json_unref(account->default_roles);
    json_unref(account->left_out);
}

static void account_free(void *account) {
    account_done(account);
    free(account);
}

void dump_accounts_done(DumpAccounts *accounts) {
    hashmap_free(accounts->accounts);
    strv_free(accounts->unread);
    *accounts = (DumpAccounts){};
}

static char *resolve_host(const DumpAccounts *accounts, const char *user, const char *host) {
    if (!host) {
        _cleanup_free_ char *role = account_quote(user, "");

        return xstrdup(hashmap_contains(accounts->accounts, role) ? "" : "%");
    }

    char *lower = xstrdup(host);
    for (char *p = lower; *p; p++)
        *p = (char) tolower((unsigned char) *p);
    return lower;
}

DumpAccount *dump_accounts_get(DumpAccounts *accounts, const char *user, const char *host) {
    _cleanup_free_ char *resolved = resolve_host(accounts, user, host), *key = account_quote(user, resolved);
    DumpAccount *account = hashmap_get(accounts->accounts, key);

    if (account)
        return account;

    account = new0(DumpAccount, 1);
    account_init(account, xstrdup(user), TAKE_PTR(resolved));
    accounts->accounts = accounts->accounts ?: hashmap_new(account_free);
    hashmap_put(accounts->accounts, key, account);
    return account;
}

DumpAccount *dump_accounts_find(const DumpAccounts *accounts, const char *user, const char *host) {
    _cleanup_free_ char *resolved = resolve_host(accounts, user, host), *key = account_quote(user, resolved);
    DumpAccount *account = hashmap_get(accounts->accounts, key);

    return account && account->defined ? account : NULL;
}

void dump_accounts_note_unread(DumpAccounts *accounts, char *sentence) {
    size_t count = strv_length(accounts->unread);

    if (count == UNREAD_MAX)
        strv_append(&accounts->unread, "more about accounts was not understood than is listed here");
    if (count >= UNREAD_MAX || strv_contains((const char *const *) accounts->unread, sentence))
        free(sentence);
    else
        strv_take(&accounts->unread, sentence);
}

void dump_accounts_drop(DumpAccounts *accounts, DumpAccount *account) {
    _cleanup_free_ char *key = dump_account_key(account);
    char *user = TAKE_PTR(account->user), *host = TAKE_PTR(account->host);

    if (account->defined)
        HASHMAP_FOREACH (entry, accounts->accounts)
            json_set(((DumpAccount *) entry.value)->roles, key, NULL);

    account_done(account);
    account_init(account, user, host);
}

char *dump_account_key(const DumpAccount *account) {
    return account_quote(account->user, account->host);
}

DumpGrant *dump_account_grant(DumpAccount *account, GrantLevel level, const char *database,
                              const char *object) {
    _cleanup_free_ char *key =
        xasprintf("%u %zu %s%s", level, strlen(strempty(database)), strempty(database), strempty(object));
    DumpGrant *grant = hashmap_get(account->grants, key);

    if (grant)
        return grant;

    grant = new0(DumpGrant, 1);
    *grant = (DumpGrant){level, xstrdup(database), xstrdup(object), json_new_object()};
    hashmap_put(account->grants, key, grant);
    return grant;
}

void dump_account_restrict(DumpAccount *account, const char *privilege, const char *database) {
    /* Managed services keep their administrators out of the grant tables this way, and a cluster does so for
     * everybody. */
    if (streq(database, "mysql") && privilege_writes(privilege))
        return;

    json_set(account->restrictions, privilege, json_string(database));
}

char *privilege_key(const char *privilege, const char *column) {
    _cleanup_free_ char *upper = xstrdup(privilege);

    for (char *p = upper; *p; p++)
        *p = (char) toupper((unsigned char) *p);

    const char *name = upper;
    ARRAY_FOREACH (synonym, synonyms, ELEMENTSOF(synonyms))
        if (streq(upper, synonym->other))
            name = synonym->name;
    if (!column)
        return xstrdup(name);

    _cleanup_free_ char *quoted = sql_name(column);
    return xasprintf("%s (%s)", name, quoted);
}

bool privilege_is_dynamic(const char *key) {
    return key[strcspn(key, "_ ")] == '_';
}

bool privilege_writes(const char *privilege) {
    return strv_contains(STRV("INSERT", "UPDATE", "DELETE", "CREATE", "DROP", "ALTER", "INDEX", "REFERENCES",
                              "CREATE VIEW", "CREATE ROUTINE", "ALTER ROUTINE", "TRIGGER"),
                         privilege);
}
