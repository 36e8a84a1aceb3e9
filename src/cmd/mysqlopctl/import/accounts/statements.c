/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/import/accounts/statements.h"

#include <inttypes.h>

#include "api/mysql/account.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* Every parse_ function moves the position behind what it has read, and returns whether it understood that.
 */
typedef struct Parser {
    const Tokens *tokens;
    size_t position;
    DumpAccounts *accounts;

    /* The accounts that the statement changes. */
    DumpAccount **subjects;
    size_t subject_count;

    /* CREATE USER IF NOT EXISTS does nothing to an account that is there, so a copy takes its clauses. */
    bool only_if_missing;
    DumpAccounts copies;
} Parser;

static void parser_done(Parser *parser) {
    free(parser->subjects);
    dump_accounts_done(&parser->copies);
}

/* Moves behind the words, which are separated by single spaces, if they all come next. */
static bool take(Parser *parser, const char *words) {
    const Tokens *tokens = parser->tokens;
    size_t i = parser->position;

    for (const char *p = words; *p; i++) {
        size_t length = strcspn(p, " ");

        if (i >= tokens->count || tokens->items[i].size != length ||
            strncasecmp(tokens->items[i].start, p, length) != 0)
            return false;
        p += length + (p[length] == ' ');
    }

    parser->position = i;
    return true;
}

/* Returns the alternative that it has taken, or NULL. */
static const char *take_any(Parser *parser, const char *const *alternatives) {
    STRV_FOREACH (words, alternatives)
        if (take(parser, *words))
            return *words;
    return NULL;
}

static bool at_end(const Parser *parser) {
    return parser->position >= parser->tokens->count;
}

static bool next_is(const Parser *parser, SqlTokenKind kind) {
    return !at_end(parser) && parser->tokens->items[parser->position].kind == kind;
}

/* Takes a word, a quoted name or a string. Returns NULL if none comes next. */
static char *take_name(Parser *parser) {
    if (at_end(parser) || next_is(parser, SQL_TOKEN_SYMBOL))
        return NULL;
    return token_text(parser->tokens, parser->position++);
}

static char *take_string(Parser *parser) {
    return next_is(parser, SQL_TOKEN_STRING) ? take_name(parser) : NULL;
}

static bool parse_number(Parser *parser, int64_t *ret) {
    _cleanup_free_ char *text = take_name(parser);
    uint64_t number;

    if (text_to_u64(text, &number) < 0 || number > INT64_MAX)
        return false;

    *ret = (int64_t) number;
    return true;
}

/* *host is NULL if the name has none. */
static bool parse_account_name(Parser *parser, char **user, char **host) {
    if (take_any(parser, STRV("CURRENT_USER ( )", "CURRENT_USER", "USER ( )"))) {
        *user = xstrdup(ACCOUNT_ROOT);
        return true;
    }

    *user = take_name(parser);
    if (!*user || !take(parser, "@"))
        return *user;

    *host = tokens_read_host(parser->tokens, &parser->position);
    return parser->position++ < parser->tokens->count;
}

static DumpAccount *take_account(Parser *parser) {
    _cleanup_free_ char *user = NULL, *host = NULL;

    return parse_account_name(parser, &user, &host) ? dump_accounts_get(parser->accounts, user, host) : NULL;
}

static void add_subject(Parser *parser, DumpAccount *account) {
    parser->subjects = xreallocarray(parser->subjects, parser->subject_count + 1, sizeof(DumpAccount *));
    parser->subjects[parser->subject_count++] = account;
}

#define SUBJECT_FOREACH(subject, parser) ARRAY_FOREACH (subject, (parser)->subjects, (parser)->subject_count)

/* Reads a list of roles, and adds their keys to the set. */
static bool parse_roles(Parser *parser, Json *set) {
    do {
        DumpAccount *role = take_account(parser);
        if (!role)
            return false;

        _cleanup_free_ char *key = dump_account_key(role);
        json_set(set, key, json_boolean(true));
    } while (take(parser, ","));
    return true;
}

static void clear_password(DumpAccount *account) {
    text_replace(&account->password, NULL);
    account->hash.size = account->second_hash.size = 0;
}

static bool parse_hash(Parser *parser, DumpAccount *account) {
    return tokens_read_bytes(parser->tokens, &parser->position, &account->hash);
}

static bool parse_password(Parser *parser, DumpAccount *account) {
    if (take(parser, "RANDOM PASSWORD"))
        return true;

    bool in_function = take(parser, "PASSWORD (");
    account->password = take_string(parser);
    return account->password && (!in_function || take(parser, ")"));
}

/* Reads what follows IDENTIFIED WITH, or MariaDB's IDENTIFIED VIA or OR. */
static bool parse_plugin(Parser *parser, DumpAccount *account) {
    clear_password(account);
    free(account->plugin);
    account->plugin = take_name(parser);
    if (!account->plugin)
        return false;

    if (take(parser, "BY"))
        return parse_password(parser, account);
    if (!take_any(parser, STRV("AS", "USING")))
        return true;
    if (token_is(parser->tokens, parser->position, "PASSWORD"))
        return parse_password(parser, account);
    return parse_hash(parser, account);
}

/* Reads a way to log in that the account does not keep. */
static bool parse_unused_plugin(Parser *parser) {
    DumpAccount unused = {};
    bool understood = parse_plugin(parser, &unused);

    free(unused.plugin);
    free(unused.password);
    buffer_done(&unused.hash);
    return understood;
}

/* Reads what follows IDENTIFIED. */
static bool parse_first_factor(Parser *parser, DumpAccount *account) {
    if (take(parser, "BY PASSWORD")) {
        clear_password(account);
        text_replace(&account->plugin, PLUGIN_NATIVE);
        return parse_hash(parser, account);
    }
    if (take(parser, "BY")) {
        clear_password(account);
        return parse_password(parser, account);
    }
    if (!take_any(parser, STRV("WITH", "VIA")) || !parse_plugin(parser, account))
        return false;

    /* Any one of MariaDB's alternatives will do, and only the native one exists in MySQL. */
    while (take(parser, "OR"))
        if (!(streq(account->plugin, PLUGIN_NATIVE) ? parse_unused_plugin(parser)
                                                    : parse_plugin(parser, account)))
            return false;
    return true;
}

static bool parse_identification(Parser *parser, DumpAccount *account) {
    if (!parse_first_factor(parser, account))
        return false;

    while (take(parser, "AND IDENTIFIED WITH")) {
        account->has_more_factors = true;
        if (!parse_unused_plugin(parser))
            return false;
    }
    return true;
}

/* Reads a list of accounts, each perhaps with IDENTIFIED. In old servers a GRANT with that clause creates the
 * account. */
static bool parse_subjects(Parser *parser, bool identification_defines) {
    do {
        DumpAccount *account = take_account(parser);
        if (!account)
            return false;

        if (parser->only_if_missing && account->defined)
            account = dump_accounts_get(&parser->copies, account->user, account->host);

        add_subject(parser, account);
        if (!take(parser, "IDENTIFIED"))
            continue;

        account->defined |= identification_defines;
        if (!parse_identification(parser, account))
            return false;
    } while (take(parser, ","));
    return true;
}

/* The clauses that follow the accounts. Each of these functions reads one, for one account. */

static bool parse_require(Parser *parser, DumpAccount *account) {
    const char *word = take_any(parser, STRV("NONE", "SSL", "X509"));

    json_unref(account->tls_names);
    account->tls_names = json_new_object();
    account->tls = streq(word, "NONE") ? NULL : word ?: "X509";
    if (word)
        return true;

    while ((word = take_any(parser, STRV("SUBJECT", "ISSUER", "CIPHER")))) {
        _cleanup_free_ char *value = take_string(parser);
        if (!value)
            return false;

        json_set(account->tls_names, word, json_string(value));
        take(parser, "AND");
    }
    return json_object_object_length(account->tls_names) > 0;
}

static bool parse_default_roles(Parser *parser, DumpAccount *account) {
    json_unref(account->default_roles);
    account->default_roles = json_new_object();
    account->all_roles_are_default = take(parser, "ALL");

    return account->all_roles_are_default || take(parser, "NONE") ||
           parse_roles(parser, account->default_roles);
}

/* Reads the value of a policy: one of the words, or a number with an optional prefix and unit. */
static bool parse_policy(Parser *parser, DumpAccount *account, const char *policy) {
    const char *word = take_any(parser, STRV("DEFAULT", "NEVER", "OPTIONAL", "UNBOUNDED"));
    bool interval = !word && take(parser, "INTERVAL");
    int64_t number;

    if (word || streq(policy, "PASSWORD REQUIRE CURRENT"))
        json_set(account->policies, policy, json_string(strempty(word)));
    else if (streq(policy, "PASSWORD EXPIRE") && !interval)
        account->expired = true;
    else if (parse_number(parser, &number))
        json_set(account->policies, policy,
                 json_stringf("%s%" PRId64 "%s", interval ? "INTERVAL " : "", number,
                              take(parser, "DAY") ? " DAY" : ""));
    else
        return false;
    return true;
}

static bool parse_limit(Parser *parser, DumpAccount *account, const char *limit) {
    bool negative = take(parser, "-");
    int64_t number;

    if (!parse_number(parser, &number))
        return false;

    /* MariaDB keeps an account from logging in with a limit of -1. */
    account->locked |= negative;
    json_set(account->limits, limit, negative ? NULL : json_int(number));
    return true;
}

static bool parse_statement_time(Parser *parser, DumpAccount *account) {
    int64_t number;

    json_set(account->left_out, "MAX_STATEMENT_TIME", json_boolean(true));
    return parse_number(parser, &number) && (!take(parser, ".") || parse_number(parser, &number));
}

static bool parse_metadata(Parser *parser, DumpAccount *account, bool is_comment) {
    _cleanup_free_ char *text = take_string(parser);
    _cleanup_json_ Json *json = NULL;

    if (!text)
        return false;

    if (is_comment)
        json = JSON_OBJECT({"comment", json_string(text)});
    else if (json_parse(text, strlen(text), &json, NULL) < 0)
        json_set(account->left_out, "its attributes", json_boolean(true));

    JSON_OBJECT_FOREACH (field, json)
        json_set(account->metadata, field.key, json_ref(field.value));
    return true;
}

static bool parse_clause(Parser *parser, DumpAccount *account, bool *grant_option) {
    const char *words;

    if (take(parser, "WITH"))
        return true;
    if (grant_option && take(parser, PRIVILEGE_GRANT_OPTION))
        return *grant_option = true;
    if (take(parser, "REQUIRE"))
        return parse_require(parser, account);
    if (take(parser, "DEFAULT ROLE"))
        return parse_default_roles(parser, account);
    if (take(parser, "MAX_STATEMENT_TIME"))
        return parse_statement_time(parser, account);

    words = take_any(parser, STRV("MAX_QUERIES_PER_HOUR", "MAX_UPDATES_PER_HOUR", "MAX_CONNECTIONS_PER_HOUR",
                                  "MAX_USER_CONNECTIONS"));
    if (words)
        return parse_limit(parser, account, words);

    words = take_any(parser, STRV("PASSWORD EXPIRE", "PASSWORD HISTORY", "PASSWORD REUSE INTERVAL",
                                  "PASSWORD REQUIRE CURRENT", "FAILED_LOGIN_ATTEMPTS", "PASSWORD_LOCK_TIME"));
    if (words)
        return parse_policy(parser, account, words);

    words = take_any(parser, STRV("COMMENT", "ATTRIBUTE"));
    if (words)
        return parse_metadata(parser, account, streq(words, "COMMENT"));

    words = take_any(parser, STRV("ACCOUNT LOCK", "ACCOUNT UNLOCK"));
    if (words)
        account->locked = streq(words, "ACCOUNT LOCK");
    return words;
}

/* Reads the rest of the statement, once for each of its accounts. `grant_option` is NULL unless it is a
 * GRANT. */
static bool parse_clauses(Parser *parser, bool *grant_option) {
    size_t start = parser->position;

    SUBJECT_FOREACH(subject, parser)
    for (parser->position = start; !at_end(parser);)
        if (!parse_clause(parser, *subject, grant_option))
            return false;
    return true;
}

static bool parse_create_user(Parser *parser) {
    parser->only_if_missing = take(parser, "IF NOT EXISTS");
    if (!parse_subjects(parser, true))
        return false;

    SUBJECT_FOREACH(subject, parser)
    (*subject)->defined = true;
    return parse_clauses(parser, NULL);
}

static bool parse_create_role(Parser *parser) {
    bool if_missing = take(parser, "IF NOT EXISTS");

    do {
        _cleanup_free_ char *user = NULL, *host = NULL;

        if (!parse_account_name(parser, &user, &host))
            return false;

        /* In MariaDB, the role `app` and the user `app`@`%` are two accounts. */
        DumpAccount *role = dump_accounts_get(parser->accounts, user, host);
        if (role->defined && !role->is_role && !host && !if_missing)
            role = dump_accounts_get(parser->accounts, user, "");
        if (!role->defined)
            role->defined = role->is_role = role->locked = true;
    } while (take(parser, ","));

    return !take(parser, "WITH ADMIN") || take_account(parser);
}

static bool parse_drop(Parser *parser) {
    take(parser, "IF EXISTS");

    do {
        DumpAccount *account = take_account(parser);
        if (!account)
            return false;

        dump_accounts_drop(parser->accounts, account);
    } while (take(parser, ","));
    return true;
}

static bool parse_set_default_role(Parser *parser) {
    size_t roles = parser->position;

    while (!at_end(parser) && !take_any(parser, STRV("TO", "FOR")))
        parser->position++;
    if (!parse_subjects(parser, false) || !at_end(parser))
        return false;

    SUBJECT_FOREACH(subject, parser) {
        parser->position = roles;
        if (!parse_default_roles(parser, *subject))
            return false;
    }

    parser->position = parser->tokens->count;
    return true;
}

static bool parse_set_password(Parser *parser) {
    DumpAccount *account = take(parser, "FOR") ? take_account(parser) : NULL;

    if (!account || !take(parser, "="))
        return false;

    /* Old servers and MariaDB take a bare string for a hash. It must not become the password. */
    clear_password(account);
    if (!parse_password(parser, account))
        return false;
    return *account->password != '*';
}

/* What a GRANT or a REVOKE says before its accounts. */
typedef struct Privileges {
    Json *keys; /* a set, of the keys in DumpGrant.privileges or of those of roles */
    bool all;
    GrantLevel level; /* 0 for roles */
    char *database, *object;
} Privileges;

static void privileges_done(Privileges *privileges) {
    json_unref(privileges->keys);
    free(privileges->database);
    free(privileges->object);
}

static void add_privilege(Privileges *privileges, const char *name, const char *column) {
    _cleanup_free_ char *key = privilege_key(name, column);

    if (streq(key, "ALL") || streq(key, "ALL PRIVILEGES"))
        privileges->all = true;
    else if (!streq(key, "USAGE"))
        json_set(privileges->keys, key, json_boolean(true));
}

/* Reads one privilege, with its columns if it has any. */
static bool parse_privilege(Parser *parser, Privileges *privileges) {
    _cleanup_buffer_ Buffer name = {};

    while (next_is(parser, SQL_TOKEN_WORD) && !token_is(parser->tokens, parser->position, "ON")) {
        buffer_puts(&name, name.size > 0 ? " " : "");
        token_append_text(parser->tokens, parser->position++, &name);
    }
    if (name.size == 0)
        return false;

    if (!take(parser, "(")) {
        add_privilege(privileges, name.data, NULL);
        return true;
    }

    do {
        _cleanup_free_ char *column = take_name(parser);
        if (!column)
            return false;

        add_privilege(privileges, name.data, column);
    } while (take(parser, ","));
    return take(parser, ")");
}

/* Reads what follows ON. A name without its database is not understood. */
static bool parse_level(Parser *parser, Privileges *privileges) {
    const char *kind = take_any(parser, STRV("TABLE", "PROCEDURE", "FUNCTION"));

    privileges->level = GRANT_GLOBAL;
    if (take(parser, "* . *"))
        return true;

    privileges->database = take_name(parser);
    if (!privileges->database || !take(parser, "."))
        return false;

    privileges->level = GRANT_DATABASE;
    if (take(parser, "*"))
        return true;

    privileges->level = streq(kind, "PROCEDURE")  ? GRANT_PROCEDURE
                        : streq(kind, "FUNCTION") ? GRANT_FUNCTION
                                                  : GRANT_TABLE;
    privileges->object = take_name(parser);
    return privileges->object;
}

/* Reads up to and including `last_word`, which is TO or FROM. */
static bool parse_privileges(Parser *parser, const char *last_word, Privileges *privileges) {
    size_t i = parser->position;

    while (i < parser->tokens->count && !token_is_any(parser->tokens, i, STRV("ON", last_word)))
        i++;
    if (!token_is(parser->tokens, i, "ON"))
        return parse_roles(parser, privileges->keys) && take(parser, last_word);

    do {
        if (!parse_privilege(parser, privileges))
            return false;
    } while (take(parser, ","));
    if (!take(parser, "ON") || !parse_level(parser, privileges))
        return false;

    for (const StaticPrivilege *row = static_privileges; privileges->all && row->name; row++)
        if (row->levels & privileges->level)
            json_set(privileges->keys, row->name, json_boolean(true));
    return take(parser, last_word);
}

static void grant_privileges(DumpAccount *account, const Privileges *privileges, bool grant_option) {
    DumpGrant *grant =
        dump_account_grant(account, privileges->level, privileges->database, privileges->object);
    bool has_static = json_object_object_length(privileges->keys) == 0; /* USAGE */

    JSON_OBJECT_FOREACH (key, privileges->keys) {
        bool dynamic = privilege_is_dynamic(key.key);

        has_static = has_static || !dynamic;
        json_set(grant->privileges, key.key,
                 json_boolean(dynamic && (grant_option || json_get_bool(grant->privileges, key.key))));
    }
    if (grant_option && has_static)
        json_set(grant->privileges, PRIVILEGE_GRANT_OPTION, json_boolean(false));
}

static bool parse_grant_proxy(Parser *parser) {
    if (!take_account(parser) || !take(parser, "TO") || !parse_subjects(parser, false))
        return false;

    SUBJECT_FOREACH(subject, parser)
    json_set((*subject)->left_out, "PROXY", json_boolean(true));
    take(parser, "WITH GRANT OPTION");
    return true;
}

static bool parse_grant(Parser *parser) {
    _cleanup_(privileges_done) Privileges privileges = {.keys = json_new_object()};
    bool grant_option = false;

    if (take(parser, "PROXY ON"))
        return parse_grant_proxy(parser);
    if (!parse_privileges(parser, "TO", &privileges) || !parse_subjects(parser, true))
        return false;

    if (privileges.level == 0) {
        bool admin_option = take(parser, "WITH ADMIN OPTION");

        SUBJECT_FOREACH(subject, parser)
        JSON_OBJECT_FOREACH (role, privileges.keys)
            json_set((*subject)->roles, role.key, json_boolean(admin_option));
        return true;
    }

    if (!parse_clauses(parser, &grant_option))
        return false;
    SUBJECT_FOREACH(subject, parser)
    grant_privileges(*subject, &privileges, grant_option);
    return true;
}

static void revoke_privilege(DumpAccounts *accounts, DumpAccount *account, const Privileges *privileges,
                             const char *key) {
    DumpGrant *grant =
        dump_account_grant(account, privileges->level, privileges->database, privileges->object);

    /* This is how SHOW GRANTS gives a partial revoke. */
    if (privileges->level == GRANT_DATABASE && !json_get(grant->privileges, key)) {
        if (json_get(dump_account_grant(account, GRANT_GLOBAL, NULL, NULL)->privileges, key))
            accounts->partial_revokes = true;
        dump_account_restrict(account, key, privileges->database);
    }

    /* A privilege takes those on columns with it, and a column's name is the same in any case. */
    JSON_OBJECT_FOREACH (held, grant->privileges)
        if (strcasecmp(held.key, key) == 0 || text_skip_prefix(text_skip_prefix(held.key, key), " (") ||
            (privileges->all && !streq(held.key, PRIVILEGE_GRANT_OPTION)))
            json_set(grant->privileges, held.key, NULL);
        else if (streq(key, PRIVILEGE_GRANT_OPTION))
            json_object_set_boolean(held.value, false);
}

static bool parse_revoke(Parser *parser) {
    _cleanup_(privileges_done) Privileges privileges = {.keys = json_new_object()};

    take(parser, "IF EXISTS");
    bool everything = take_any(parser, STRV("ALL PRIVILEGES , GRANT OPTION FROM", "ALL , GRANT OPTION FROM"));
    if (!everything && !parse_privileges(parser, "FROM", &privileges))
        return false;
    if (!parse_subjects(parser, false))
        return false;

    SUBJECT_FOREACH(subject, parser) {
        if (everything)
            HASHMAP_FOREACH (grant, (*subject)->grants)
                hashmap_remove((*subject)->grants, grant.key);

        JSON_OBJECT_FOREACH (key, privileges.keys)
            if (privileges.level == 0)
                json_set((*subject)->roles, key.key, NULL);
            else
                revoke_privilege(parser->accounts, *subject, &privileges, key.key);
    }

    take(parser, "IGNORE UNKNOWN USER");
    return true;
}

static bool parse_alter_user(Parser *parser) {
    take(parser, "IF EXISTS");
    return parse_subjects(parser, false) && parse_clauses(parser, NULL);
}

/* mariadb-dump sets a role of its own making for its session. */
static bool parse_set_role(Parser *parser) {
    parser->position = parser->tokens->count;
    return true;
}

static const struct {
    const char *words;
    bool (*parse)(Parser *parser); /* NULL for a statement that is never understood */
} statements[] = {
    {"CREATE USER", parse_create_user},
    {"CREATE OR REPLACE USER", parse_create_user},
    {"CREATE ROLE", parse_create_role},
    {"CREATE OR REPLACE ROLE", parse_create_role},
    {"ALTER USER", parse_alter_user},
    {"DROP USER", parse_drop},
    {"DROP ROLE", parse_drop},
    {"RENAME USER", NULL},
    {"GRANT", parse_grant},
    {"REVOKE", parse_revoke},
    {"SET DEFAULT ROLE", parse_set_default_role},
    {"SET PASSWORD", parse_set_password},
    {"SET ROLE", parse_set_role},
};

static void mark_named_accounts(const Tokens *tokens, DumpAccounts *accounts) {
    _cleanup_json_ Json *names = json_new_object();

    for (size_t i = 0; i < tokens->count; i++) {
        _cleanup_free_ char *name = token_text(tokens, i);

        if (!token_is(tokens, i + 1, ".")) /* a database often has its user's name */
            json_set(names, name, json_boolean(true));
    }

    HASHMAP_FOREACH (entry, accounts->accounts) {
        DumpAccount *account = entry.value;

        account->unclear |= json_get_bool(names, account->user);
    }
}

bool account_statement_read(const Tokens *tokens, uint64_t line, DumpAccounts *accounts) {
    _cleanup_(parser_done) Parser parser = {.tokens = tokens, .accounts = accounts};

    ARRAY_FOREACH (statement, statements, ELEMENTSOF(statements)) {
        if (!take(&parser, statement->words))
            continue;
        if (statement->parse && statement->parse(&parser) && at_end(&parser))
            return true;

        /* A GRANT can take nothing away until it comes to its accounts. */
        if (statement->parse != parse_grant || parser.subject_count > 0)
            mark_named_accounts(tokens, accounts);
        dump_accounts_note_unread(accounts,
                                  xasprintf("the %s in line %" PRIu64 " was not understood, and was left out",
                                            statement->words, line));
        return true;
    }
    return false;
}
