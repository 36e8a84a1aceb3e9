/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/accounts/import/plan.h"

#include <inttypes.h>

#include "api/mysql/account.h"
#include "api/mysql/grant.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "mysql/accounts/privileges.h"

/* The plugins whose hashes mean the same on every server. */
#define PASSWORD_PLUGINS PLUGIN_NATIVE, "caching_sha2_password", "sha256_password"

typedef enum Progress {
    PROGRESS_LEFT_OUT,
    PROGRESS_STUCK, /* the cluster has the account, and it must stay locked */
    PROGRESS_GOOD,
} Progress;

typedef struct PlannedAccount {
    const DumpAccount *source;
    const char *host; /* in the cluster */
    char *name;       /* quoted for SQL */
    Progress progress;
    char **notes;
} PlannedAccount;

/* A statement of the latest script. */
typedef struct Step {
    uint64_t line;
    char *statement;
    PlannedAccount *account;
    char *subject; /* what the account lacks if this fails; NULL if it cannot go on at all */
} Step;

struct AccountPlan {
    const DumpAccounts *dump;
    const Target *target;
    char *const *databases;
    Hashmap *accounts; /* PlannedAccount, by the key in the dump */

    AccountStage stage;
    Buffer script;
    uint64_t lines; /* in the script */
    Step *steps;
    size_t step_count;
};

static void planned_account_free(void *p) {
    PlannedAccount *account = p;

    free(account->name);
    strv_free(account->notes);
    free(account);
}

static void _printf_(2, 3) note(PlannedAccount *account, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    strv_take(&account->notes, xvasprintf(format, arguments));
    va_end(arguments);
}

/* Returns the one database that the pattern was written for, or NULL if it has a %. An _ is taken for itself,
 * which is one of the characters that it matches. */
static char *pattern_to_name(const char *pattern) {
    _cleanup_buffer_ Buffer name = {};

    for (const char *p = pattern; *p; p++) {
        if (*p == '%')
            return NULL;
        if (*p == '\\' && p[1])
            p++;
        buffer_append(&name, p, 1);
    }
    return buffer_steal(&name);
}

/* Returns the name in a grant on a whole database that covers in the cluster no more than it did on the
 * dump's server, or NULL if there is none. */
static char *convert_database(const AccountPlan *plan, const char *database) {
    if (plan->dump->partial_revokes)
        return target_grant_name(plan->target, database);
    return plan->target->partial_revokes ? pattern_to_name(database) : xstrdup(database);
}

static bool is_about_database(const AccountPlan *plan, const DumpAccount *source, const char *granted) {
    STRV_FOREACH (database, plan->databases) {
        _cleanup_free_ char *name = target_grant_name(plan->target, *database);

        if (strcasecmp(name, granted) == 0)
            return true;
    }

    HASHMAP_FOREACH (entry, source->grants) {
        const DumpGrant *grant = entry.value;
        _cleanup_free_ char *name =
            grant->level == GRANT_DATABASE ? convert_database(plan, grant->database) : NULL;

        if (name && strcasecmp(name, granted) == 0)
            return true;
    }
    return false;
}

/* An account that an import has left locked may be that of another server's dump, whose views need it. A dump
 * of nothing but accounts belongs to the databases that were imported before it. */
static bool may_take_over(const AccountPlan *plan, const DumpAccount *source, Json *existing) {
    if (!json_get_bool(existing, "waiting") || !source->defined)
        return false;

    JSON_ARRAY_FOREACH (database, json_get(existing, "databases"))
        if (plan->databases && !is_about_database(plan, source, strempty(json_as_string(database))))
            return false;
    return true;
}

/* MySQL picks the account whose host fits best, so app@10.% would take clients away from app@%. */
static bool would_shadow_account(const AccountPlan *plan, const PlannedAccount *account) {
    if (streq(account->host, "%") || !host_matches_addresses(account->host))
        return false;

    JSON_OBJECT_FOREACH (other, json_get(plan->target->accounts, account->source->user))
        if (!json_get_bool(other.value, "waiting"))
            return true;
    return false;
}

static bool has_rights(const DumpAccount *source) {
    HASHMAP_FOREACH (entry, source->grants)
        if (json_object_object_length(((DumpGrant *) entry.value)->privileges) > 0)
            return true;
    return json_object_object_length(source->roles) > 0;
}

/* Returns why the account is left out: NULL if it is not, and an empty string if nobody would expect it. */
static const char *find_obstacle(const AccountPlan *plan, const PlannedAccount *account) {
    const DumpAccount *source = account->source;
    Json *existing = target_account(plan->target, source->user, account->host);

    if (account_is_system(source->user) || streq(source->user, "mariadb.sys"))
        return "";
    if (streq(source->user, ACCOUNT_ROOT))
        return source->defined ? "the cluster has its own root" : "";
    if (existing && !may_take_over(plan, source, existing))
        return "the cluster has an account of this name, which was not changed";
    if (streq(source->user, "PUBLIC") && (source->is_role || !source->defined))
        return has_rights(source) ? "MySQL has no role that every account holds" : "";
    if (!source->defined)
        return has_rights(source) ? "the dump has grants for it, but does not create it" : "";
    if (isempty(source->user))
        return "an anonymous account would take the clients of others";
    if (source->unclear)
        return "not all that the dump says about it was understood";
    if (isempty(source->host) && dump_accounts_find(plan->dump, source->user, "%"))
        return "in MySQL this role would have the name of a user";
    if (!existing && would_shadow_account(plan, account))
        return "it would take clients away from an account of this user that the cluster has";
    return NULL;
}

AccountPlan *account_plan_new(const DumpAccounts *dump, const Target *target, char *const *databases) {
    AccountPlan *plan = new0(AccountPlan, 1);

    *plan = (AccountPlan){dump, target, databases, hashmap_new(planned_account_free)};
    HASHMAP_FOREACH (entry, dump->accounts) {
        PlannedAccount *account = new0(PlannedAccount, 1);

        account->source = entry.value;
        account->host = isempty(account->source->host) ? "%" : account->source->host;
        account->name = account_quote(account->source->user, account->host);
        hashmap_put(plan->accounts, entry.key, account);

        const char *obstacle = find_obstacle(plan, account);
        account->progress = obstacle ? PROGRESS_LEFT_OUT : PROGRESS_GOOD;
        if (!isempty(obstacle))
            note(account, "left out: %s", obstacle);
    }
    return plan;
}

static void clear_steps(AccountPlan *plan) {
    ARRAY_FOREACH (step, plan->steps, plan->step_count) {
        free(step->statement);
        free(step->subject);
    }
    plan->step_count = 0;
}

void account_plan_free(AccountPlan *plan) {
    if (!plan)
        return;

    clear_steps(plan);
    free(plan->steps);
    buffer_done(&plan->script);
    hashmap_free(plan->accounts);
    free(plan);
}

static void _printf_(4, 5)
    add_step(AccountPlan *plan, PlannedAccount *account, const char *subject, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    char *statement = xvasprintf(format, arguments);
    va_end(arguments);

    plan->steps = xreallocarray(plan->steps, plan->step_count + 1, sizeof(Step));
    plan->steps[plan->step_count++] = (Step){++plan->lines, statement, account, xstrdup(subject)};
    buffer_printf(&plan->script, "%s;\n", statement);

    /* A quoted name may have a line feed in it. */
    for (const char *p = statement; (p = strchr(p, '\n')); p++)
        plan->lines++;
}

static void write_creation(AccountPlan *plan, PlannedAccount *account) {
    /* Only this takes all from an account that an import has left waiting. What it has defined stays. */
    if (target_account(plan->target, account->source->user, account->host))
        add_step(plan, account, NULL, "DROP USER %s", account->name);

    /* There is no IF NOT EXISTS: an account that somebody has created meanwhile must stay as it is. */
    add_step(plan, account, NULL,
             "CREATE USER %s IDENTIFIED BY RANDOM PASSWORD ACCOUNT LOCK ATTRIBUTE "
             "'{\"" ATTRIBUTE_PLACEHOLDER_LOCK "\": true}'",
             account->name);
}

static void append_requirement(PlannedAccount *account, Buffer *clauses) {
    const DumpAccount *source = account->source;

    /* MySQL writes these values to the binlog without escaping them, so a quote would stop every replica. */
    JSON_OBJECT_FOREACH (name, source->tls_names)
        if (strpbrk(json_as_string(name.value), "'\\")) {
            note(account,
                 "stays locked: its REQUIRE %s has a quote or a backslash, which MySQL cannot replicate",
                 name.key);
            account->progress = PROGRESS_STUCK;
            buffer_puts(clauses, " REQUIRE X509");
            return;
        }

    buffer_puts(clauses, " REQUIRE");
    JSON_OBJECT_FOREACH (name, source->tls_names) {
        _cleanup_free_ char *value = sql_string(json_as_string(name.value));

        buffer_printf(clauses, " %s %s", name.key, value);
    }
    if (json_object_object_length(source->tls_names) == 0)
        buffer_printf(clauses, " %s", source->tls ?: "NONE");
}

static void write_options(AccountPlan *plan, PlannedAccount *account) {
    const DumpAccount *source = account->source;
    _cleanup_json_ Json *metadata = json_new_object();
    _cleanup_buffer_ Buffer clauses = {};

    append_requirement(account, &clauses);
    if (json_object_object_length(source->limits) > 0)
        buffer_puts(&clauses, " WITH");
    JSON_OBJECT_FOREACH (limit, source->limits)
        buffer_printf(&clauses, " %s %" PRId64, limit.key, json_as_int(limit.value, 0));
    JSON_OBJECT_FOREACH (policy, source->policies)
        buffer_printf(&clauses, " %s %s", policy.key, json_as_string(policy.value));

    /* What another cluster has noted about an account does not hold for this one. A null removes a key. */
    JSON_OBJECT_FOREACH (field, source->metadata)
        if (!text_skip_prefix(field.key, MANAGER_NAME))
            json_set(metadata, field.key, json_ref(field.value));
    json_object_object_add(metadata, ATTRIBUTE_PLACEHOLDER, NULL);

    _cleanup_free_ char *text = json_format(metadata), *attributes = sql_string(text);
    add_step(plan, account, NULL, "ALTER USER %s%s ATTRIBUTE %s", account->name, clauses.data, attributes);
}

/* Returns what follows ON. */
static char *quote_level(const DumpGrant *grant, const char *database) {
    if (grant->level == GRANT_GLOBAL)
        return xstrdup("*.*");

    _cleanup_free_ char *quoted = sql_name(database),
                        *object = grant->object ? sql_name(grant->object) : NULL;
    const char *kind = grant->level == GRANT_PROCEDURE ? "PROCEDURE " : "";
    return xasprintf("%s%s.%s", grant->level == GRANT_FUNCTION ? "FUNCTION " : kind, quoted, object ?: "*");
}

/* The lists into which the privileges of one grant are sorted. */
enum {
    GIVEN_STATIC,
    GIVEN_DYNAMIC,
    GIVEN_DYNAMIC_WITH_OPTION,
    NOT_GRANTABLE,
    NOT_WITHOUT_RESTRICTION,
    NOT_AS_PATTERN,
    LIST_COUNT,
};

static int sort_privilege(const AccountPlan *plan, const DumpAccount *source, const DumpGrant *grant,
                          const char *key) {
    const char *columns = strstr(key, " (");
    _cleanup_free_ char *name = columns ? xstrndup(key, (size_t) (columns - key)) : xstrdup(key);

    if (!streq(name, PRIVILEGE_GRANT_OPTION) &&
        !strv_contains((const char *const *) plan->target->privileges, name))
        return NOT_GRANTABLE;
    if (grant->database && strcasecmp(grant->database, "mysql") == 0 && privilege_writes(name))
        return NOT_GRANTABLE;
    if (grant->level == GRANT_GLOBAL && json_get(source->restrictions, name))
        return NOT_WITHOUT_RESTRICTION;
    if (!privilege_is_dynamic(name))
        return GIVEN_STATIC;
    return json_get_bool(grant->privileges, key) ? GIVEN_DYNAMIC_WITH_OPTION : GIVEN_DYNAMIC;
}

static void write_grant(AccountPlan *plan, PlannedAccount *account, const DumpGrant *grant) {
    static const char *const reasons[LIST_COUNT] = {
        [NOT_GRANTABLE] = "root cannot grant that",
        [NOT_WITHOUT_RESTRICTION] = "it was revoked for some database. Grant it on those that it is for",
        [NOT_AS_PATTERN] = "this cluster still has partial_revokes on, which takes no wildcard",
    };
    _cleanup_free_ char *database =
        grant->level == GRANT_DATABASE ? convert_database(plan, grant->database) : xstrdup(grant->database);
    _cleanup_free_ char *level = quote_level(grant, database ?: grant->database);
    Buffer lists[LIST_COUNT] = {};

    JSON_OBJECT_FOREACH (privilege, grant->privileges) {
        Buffer *list = &lists[grant->database && !database
                                  ? NOT_AS_PATTERN
                                  : sort_privilege(plan, account->source, grant, privilege.key)];

        buffer_printf(list, "%s%s", list->size > 0 ? ", " : "", privilege.key);
    }

    for (int i = 0; i < LIST_COUNT; i++) {
        if (lists[i].size == 0)
            continue;

        _cleanup_free_ char *privileges = buffer_steal(&lists[i]);
        _cleanup_free_ char *subject = xasprintf("%s ON %s", privileges, level);
        if (reasons[i])
            note(account, "did not get %s: %s", subject, reasons[i]);
        else
            add_step(plan, account, subject, "GRANT %s TO %s%s", subject, account->name,
                     i == GIVEN_DYNAMIC_WITH_OPTION ? " WITH GRANT OPTION" : "");
    }
}

/* Whether the account that an earlier import has left waiting holds the role. */
static bool holds_already(const AccountPlan *plan, const PlannedAccount *account,
                          const PlannedAccount *role) {
    Json *existing = target_account(plan->target, account->source->user, account->host);

    JSON_ARRAY_FOREACH (held, json_get(existing, "roles"))
        if (streq(json_get_string(held, "user"), role->source->user) &&
            streq(json_get_string(held, "host"), role->host))
            return true;
    return false;
}

/* A role that the cluster had before may hold any privileges, so no account gains one of those. */
static void write_roles(AccountPlan *plan, PlannedAccount *account) {
    const DumpAccount *source = account->source;
    _cleanup_buffer_ Buffer defaults = {};

    JSON_OBJECT_FOREACH (held, source->roles) {
        const PlannedAccount *role = hashmap_get(plan->accounts, held.key);
        _cleanup_free_ char *subject = xasprintf("the role %s", role->name);

        if (role->progress == PROGRESS_LEFT_OUT && !holds_already(plan, account, role)) {
            note(account, "did not get %s, which was left out", subject);
            continue;
        }

        add_step(plan, account, subject, "GRANT %s TO %s%s", role->name, account->name,
                 json_as_bool(held.value, false) ? " WITH ADMIN OPTION" : "");
        if (source->all_roles_are_default || json_get(source->default_roles, held.key))
            buffer_printf(&defaults, "%s%s", defaults.size > 0 ? ", " : "", role->name);
    }

    if (defaults.size > 0)
        add_step(plan, account, "its default roles", "SET DEFAULT ROLE %s TO %s", defaults.data,
                 account->name);
}

static void write_grants(AccountPlan *plan, PlannedAccount *account) {
    write_options(plan, account);
    HASHMAP_FOREACH (entry, account->source->grants)
        write_grant(plan, account, entry.value);
    write_roles(plan, account);

    JSON_OBJECT_FOREACH (thing, account->source->left_out)
        note(account, "did not get %s", thing.key);
}

/* Returns why the account cannot log in as it did, or NULL. */
static char *find_login_obstacle(const AccountPlan *plan, const DumpAccount *source) {
    const char *plugin = source->plugin;

    if (source->has_more_factors)
        return xstrdup("it had several factors of authentication");
    if (plugin && !strv_contains(STRV(PASSWORD_PLUGINS), plugin))
        return xasprintf("the cluster lacks the plugin %s", plugin);
    if (source->hash.size == 0 && isempty(source->password))
        return xstrdup("it had no password");
    if (json_get(source->metadata, ATTRIBUTE_PLACEHOLDER_LOCK))
        return xstrdup("an import had left it without a password");
    if (plugin && !strv_contains((const char *const *) plan->target->plugins, plugin))
        return xasprintf("the cluster lacks the plugin %s", plugin);
    return NULL;
}

static char *identify_by_hash(const DumpAccount *source, const Buffer *hash) {
    _cleanup_free_ char *hex = text_hex(hash->data, hash->size);

    return xasprintf("IDENTIFIED WITH %s AS 0x%s", source->plugin, hex);
}

static char *identify_by_password(const DumpAccount *source) {
    _cleanup_free_ char *password = sql_string(source->password);

    return xasprintf("IDENTIFIED %s%s BY %s", source->plugin ? "WITH " : "", strempty(source->plugin),
                     password);
}

static void note_reachability(const AccountPlan *plan, PlannedAccount *account) {
    if (!host_matches_addresses(account->host)) {
        note(account, "no client can reach it, since members know clients only by their addresses");
        return;
    }

    JSON_OBJECT_FOREACH (other, json_get(plan->target->accounts, account->source->user))
        if (json_get_bool(other.value, "waiting") && !streq(other.key, "%") &&
            host_matches_addresses(other.key) &&
            !dump_accounts_find(plan->dump, account->source->user, other.key))
            note(account, "clients from %s get a locked account of this user instead", other.key);
}

static void write_password(AccountPlan *plan, PlannedAccount *account) {
    static const char finished[] = "ATTRIBUTE '{\"" ATTRIBUTE_PLACEHOLDER_LOCK "\": null}'";
    const DumpAccount *source = account->source;

    /* MySQL stores a role as a locked account without a password. Here the random password stays, which a
     * policy for passwords cannot refuse. */
    if ((source->is_role || source->locked) && source->hash.size == 0 && isempty(source->password)) {
        add_step(plan, account, NULL, "ALTER USER %s PASSWORD EXPIRE %s", account->name, finished);
        return;
    }

    _cleanup_free_ char *obstacle = find_login_obstacle(plan, source);
    if (obstacle) {
        note(account, "stays locked until you give it a password: %s", obstacle);
        return;
    }

    bool has_two = source->hash.size > 0 && source->second_hash.size > 0;
    if (has_two) {
        _cleanup_free_ char *second = identify_by_hash(source, &source->second_hash);

        add_step(plan, account, "its second password", "ALTER USER %s %s", account->name, second);
    }

    _cleanup_free_ char *identified =
        source->hash.size > 0 ? identify_by_hash(source, &source->hash) : identify_by_password(source);
    add_step(plan, account, NULL, "ALTER USER %s %s%s%s ACCOUNT %s %s", account->name, identified,
             has_two ? " RETAIN CURRENT PASSWORD" : "", source->expired ? " PASSWORD EXPIRE" : "",
             source->locked ? "LOCK" : "UNLOCK", finished);
    if (!source->locked)
        note_reachability(plan, account);
}

char *account_plan_script(AccountPlan *plan, AccountStage stage) {
    static void (*const writers[])(AccountPlan *, PlannedAccount *) = {
        [ACCOUNT_STAGE_CREATE] = write_creation,
        [ACCOUNT_STAGE_GRANT] = write_grants,
        [ACCOUNT_STAGE_PASSWORD] = write_password,
    };

    clear_steps(plan);
    buffer_done(&plan->script);
    buffer_puts(&plan->script, SQL_SESSION ";\n");
    plan->lines = 1;
    plan->stage = stage;

    HASHMAP_FOREACH (entry, plan->accounts)
        if (((PlannedAccount *) entry.value)->progress == PROGRESS_GOOD)
            writers[stage](plan, entry.value);
    return plan->step_count > 0 ? buffer_steal(&plan->script) : NULL;
}

const char *account_plan_statement(const AccountPlan *plan, size_t index, uint64_t *ret_line) {
    if (index >= plan->step_count)
        return NULL;

    *ret_line = plan->steps[index].line;
    return plan->steps[index].statement;
}

bool account_plan_fail(AccountPlan *plan, uint64_t line, const char *message) {
    ARRAY_FOREACH (step, plan->steps, plan->step_count) {
        if (step->line != line)
            continue;
        if (step->account->progress == PROGRESS_LEFT_OUT)
            return true;

        if (step->subject)
            note(step->account, "did not get %s: %s", step->subject, message);
        else if (plan->stage == ACCOUNT_STAGE_CREATE) {
            step->account->progress = PROGRESS_LEFT_OUT;
            note(step->account, "left out: %s", message);
        } else {
            step->account->progress = PROGRESS_STUCK;
            note(step->account, "stays locked: %s", message);
        }
        return true;
    }
    return false;
}

Json *account_plan_imported(const AccountPlan *plan) {
    Json *names = json_new_array();

    HASHMAP_FOREACH (entry, plan->accounts) {
        const PlannedAccount *account = entry.value;

        if (account->progress != PROGRESS_LEFT_OUT)
            json_append(names, json_string(account->name));
    }
    return names;
}

Json *account_plan_notes(const AccountPlan *plan) {
    Json *notes = json_new_array();

    STRV_FOREACH (sentence, plan->dump->unread)
        json_append(notes, JSON_OBJECT({"message", json_string(*sentence)}));

    HASHMAP_FOREACH (entry, plan->accounts) {
        const PlannedAccount *account = entry.value;

        STRV_FOREACH (sentence, account->notes)
            json_append(notes, JSON_OBJECT({"account", json_string(account->name)}, {"message", json_string(*sentence)}));
    }
    return notes;
}
