/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/import/definers.h"

#include <ctype.h>

#include "api/mysql/account.h"
#include "api/mysql/grant.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "mysql/accounts/placeholder.h"
#include "mysql/accounts/privileges.h"

/* No client's host ends in this, so nobody is matched to an account whose host does. */
#define UNREACHABLE_SUFFIX ".invalid"

#define USER_NAME_LENGTH_MAX 32 /* MariaDB allows more */
#define SUBSTITUTE_USER "imported-definer"

void definers_done(Definers *definers) {
    strv_free(definers->databases);
    strv_free(definers->created);
    strv_free(definers->reused);
    strv_free(definers->ungranted);
    *definers = (Definers){};
}

/* Returns whether it was new. */
static bool set_add(char ***set, const char *item) {
    if (strv_contains((const char *const *) *set, item))
        return false;

    strv_append(set, item);
    return true;
}

static size_t count_characters(const char *text) {
    size_t count = 0;

    for (; *text; text++)
        count += ((unsigned char) *text & 0xc0) != 0x80;
    return count;
}

static void append_grant(Definers *definers, const char *database, const char *account, const char *delimiter,
                         Buffer *script) {
    _cleanup_free_ char *pattern = target_grant_name(definers->target, database), *name = sql_name(pattern);

    if (count_characters(pattern) > SQL_NAME_LENGTH_MAX)
        set_add(&definers->ungranted, database);
    else
        buffer_printf(script, "GRANT ALL ON %s.* TO %s%s ", name, account, delimiter);
}

void definers_add_database(Definers *definers, const char *database, const char *delimiter, Buffer *script) {
    if (!set_add(&definers->databases, database))
        return;

    STRV_FOREACH (account, definers->created)
        append_grant(definers, database, *account, delimiter, script);
}

/* Whether the dump has accounts of this user, and none with this host. */
static bool comes_with_other_hosts(const Definers *definers, const char *user, const char *host) {
    if (dump_accounts_find(definers->accounts, user, host))
        return false;

    HASHMAP_FOREACH (entry, definers->accounts->accounts) {
        const DumpAccount *account = entry.value;

        if (account->defined && streq(account->user, user))
            return true;
    }
    return false;
}

/* Among a user's accounts MySQL picks the one whose host fits best, even if that one is locked. So a
 * placeholder root@localhost would keep mysqlopctl out, and app@10.% would keep out the clients of app@%. */
static bool would_shadow_account(const Definers *definers, const char *user, const char *host) {
    if (streq(host, "%"))
        return false;
    if (streq(user, ACCOUNT_ROOT))
        return true;
    return host_matches_addresses(host) &&
           (json_get(definers->target->accounts, user) || comes_with_other_hosts(definers, user, host));
}

/* Whether the account is the placeholder of an earlier import, and lacks privileges on some database of this
 * one. */
static bool serves_other_dump(const Definers *definers, const char *user, const char *host) {
    Json *account = target_account(definers->target, user, host);
    _cleanup_strv_ char **granted = NULL;

    if (!json_get_bool(account, "waiting") || !json_get_bool(account, "placeholder"))
        return false;

    JSON_ARRAY_FOREACH (database, json_get(account, "databases"))
        strv_append(&granted, strempty(json_as_string(database)));

    STRV_FOREACH (database, definers->databases) {
        _cleanup_free_ char *pattern = target_grant_name(definers->target, *database);

        if (granted && !strv_contains((const char *const *) granted, pattern))
            return true;
    }
    return false;
}

char *definers_provide(Definers *definers, const char *user, const char *host, const char *delimiter,
                       Buffer *script) {
    _cleanup_free_ char *account_host = xstrdup(isempty(host) ? "%" : host);

    for (char *p = account_host; *p; p++)
        *p = (char) tolower((unsigned char) *p);

    bool unchanged = true;
    if (isempty(user) || account_is_system(user) || count_characters(user) > USER_NAME_LENGTH_MAX) {
        user = SUBSTITUTE_USER;
        unchanged = false;
    } else if (!target_account(definers->target, user, account_host) &&
               would_shadow_account(definers, user, account_host)) {
        _cleanup_free_ char *given = TAKE_PTR(account_host);

        account_host = xasprintf("%s" UNREACHABLE_SUFFIX, given);
        unchanged = false;
    }

    /* Dumps of different servers often have the unchanged definer, and must not get at each other's data. */
    for (unsigned number = 2; serves_other_dump(definers, user, account_host); number++) {
        free(account_host);
        account_host = xasprintf("import%u" UNREACHABLE_SUFFIX, number);
        unchanged = false;
    }

    _cleanup_free_ char *account = account_quote(user, account_host);
    if (target_account(definers->target, user, account_host)) {
        set_add(&definers->reused, account);
        return unchanged ? NULL : TAKE_PTR(account);
    }
    if (!set_add(&definers->created, account))
        return TAKE_PTR(account);

    /* There is no IF NOT EXISTS: if somebody has created the account meanwhile, the import must fail and not
     * grant it anything. */
    buffer_printf(script,
                  "CREATE USER %s IDENTIFIED BY RANDOM PASSWORD ACCOUNT LOCK ATTRIBUTE "
                  "'{\"" ATTRIBUTE_PLACEHOLDER "\": true, \"" ATTRIBUTE_PLACEHOLDER_LOCK "\": true}'%s ",
                  account, delimiter);
    STRV_FOREACH (database, definers->databases)
        append_grant(definers, *database, account, delimiter, script);
    return TAKE_PTR(account);
}
