/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/import/definers.h"

#include <ctype.h>

#include "api/mysql/account.h"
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
    *definers = (Definers){};
}

/* Returns whether it was new. */
static bool set_add(char ***set, const char *item) {
    if (strv_contains((const char *const *) *set, item))
        return false;

    strv_append(set, item);
    return true;
}

static void append_grant(const char *database, const char *account, const char *delimiter, Buffer *script) {
    _cleanup_free_ char *name = sql_name(database);

    buffer_printf(script, "GRANT ALL ON %s.* TO %s%s ", name, account, delimiter);
}

void definers_add_database(Definers *definers, const char *database, const char *delimiter, Buffer *script) {
    if (!set_add(&definers->databases, database))
        return;

    STRV_FOREACH (account, definers->created)
        append_grant(database, *account, delimiter, script);
}

/* With NULL for the host, whether the user has any account. */
static bool account_exists(const Definers *definers, const char *user, const char *host) {
    STRV_FOREACH (account, definers->accounts) {
        const char *at = text_skip_prefix(*account, user);

        if (at && at == strrchr(*account, '@') && (!host || strcasecmp(at + 1, host) == 0))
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
    return host_matches_addresses(host) && account_exists(definers, user, NULL);
}

/* Whether the account is the placeholder of an earlier import, and lacks privileges on some database of this
 * one. */
static bool serves_other_dump(const Definers *definers, const char *user, const char *host) {
    _cleanup_free_ char *prefix = xasprintf("%s@%s\t", user, host);
    _cleanup_strv_ char **granted = NULL;

    STRV_FOREACH (entry, definers->placeholders)
        if (text_skip_prefix(*entry, prefix))
            strv_append(&granted, text_skip_prefix(*entry, prefix));

    STRV_FOREACH (database, definers->databases)
        if (granted && !strv_contains((const char *const *) granted, *database))
            return true;
    return false;
}

static size_t count_characters(const char *text) {
    size_t count = 0;

    for (; *text; text++)
        count += ((unsigned char) *text & 0xc0) != 0x80;
    return count;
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
    } else if (!account_exists(definers, user, account_host) &&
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
    if (account_exists(definers, user, account_host)) {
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
        append_grant(*database, account, delimiter, script);
    return TAKE_PTR(account);
}
