/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/upstream/account-failure.h"

#include <inttypes.h>

#include <ctype.h>

#include "api/mysql/account.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/accounts/privileges.h"
#include "mysql/client/tokens.h"

/* mysqld cuts an applier's message off at 1023 bytes, and perhaps at the character before that. */
#define MESSAGE_SIZE_WHOLE 1000
#define NAMES_SHOWN_MAX 3

#define ERROR_NO_DATABASE_GRANT 1141
#define ERROR_NO_PRIVILEGE 1149
#define ERROR_NO_PLUGIN 1524
#define ERROR_OTHER_WORKER_FAILED 3030
#define ERROR_NO_ROLE 3523
#define ERROR_ROLE_NOT_HELD 3530

/* The errors that say that something which the statement names is missing, or is there already. */
static const unsigned errors_of_absence[] = {
    1133, /* no such account */
    ERROR_NO_DATABASE_GRANT,
    1146,               /* no such table */
    1147,               /* no such grant on a table */
    ERROR_NO_PRIVILEGE, /* this version has no such privilege */
    1269,               /* REVOKE ALL from no account */
    1305,               /* no such routine */
    1396,               /* CREATE, ALTER, RENAME or DROP USER has failed for an account */
    1403,               /* no such grant on a routine */
    1410,               /* GRANT to no account */
    ERROR_NO_PLUGIN,
    ERROR_NO_ROLE, /* or no such account */
    ERROR_ROLE_NOT_HELD,
};

typedef enum Effect {
    EFFECT_ADDS, /* without it, nobody has more than on the upstream */
    EFFECT_ALTERS,
    EFFECT_REVOKES,
    EFFECT_REMOVES,
} Effect;

typedef struct Verb {
    const char *words;
    Effect effect;
    const char *before_accounts; /* the word that the accounts follow; NULL if they follow the verb */
    const char *after_accounts;  /* a word that begins a list of something else */
} Verb;

static const Verb verbs[] = {
    {"CREATE USER", EFFECT_ADDS, NULL, "DEFAULT"},
    {"CREATE ROLE", EFFECT_ADDS},
    {"GRANT", EFFECT_ADDS, "TO", "AS"},
    {"SET DEFAULT ROLE", EFFECT_ADDS, "TO"},
    {"ALTER USER", EFFECT_ALTERS, NULL, "DEFAULT"},
    {"REVOKE", EFFECT_REVOKES, "FROM"},
    {"RENAME USER", EFFECT_REMOVES},
    {"DROP USER", EFFECT_REMOVES},
    {"DROP ROLE", EFFECT_REMOVES},
};

/* The accounts that a statement is about. */
typedef struct Subjects {
    size_t count;
    size_t present; /* those that the server has, apart from root, whose password and grants are its own */
    size_t waiting; /* those of them that a seed has locked, and left without a password */
    Buffer names;
} Subjects;

void account_failure_done(AccountFailure *failure) {
    free(failure->summary);
    free(failure->refusal);
    *failure = (AccountFailure){};
}

static bool is_error_of_absence(unsigned number) {
    ARRAY_FOREACH (known, errors_of_absence, ELEMENTSOF(errors_of_absence))
        if (*known == number)
            return true;
    return false;
}

/* Moves *index behind the words if they all come there. */
static bool take_words(const Tokens *tokens, size_t *index, const char *text) {
    _cleanup_strv_ char **words = strv_split(text, " ");
    size_t i = *index;

    STRV_FOREACH (word, words)
        if (!token_is(tokens, i++, *word))
            return false;

    *index = i;
    return true;
}

static size_t find_word(const Tokens *tokens, size_t index, const char *word) {
    while (index < tokens->count && !token_is(tokens, index, word))
        index++;
    return index;
}

/* Leaves *index at the last token of the account. */
static void add_subject(const Tokens *tokens, size_t *index, const Target *target, Subjects *subjects) {
    _cleanup_free_ char *user = token_text(tokens, *index), *host = NULL;

    if (token_is(tokens, *index + 1, "@")) {
        *index += 2;
        host = tokens_read_host(tokens, index);
    }
    for (char *p = host; p && *p; p++)
        *p = (char) tolower((unsigned char) *p);

    Json *account = streq(user, ACCOUNT_ROOT) ? NULL : target_account(target, user, host ?: "%");
    subjects->present += account != NULL;
    subjects->waiting += json_get_bool(account, "waiting");

    _cleanup_free_ char *name = account_quote(user, host ?: "%");
    if (++subjects->count <= NAMES_SHOWN_MAX)
        buffer_printf(&subjects->names, "%s%s", subjects->count > 1 ? ", " : " for ", name);
}

static Subjects read_subjects(const Tokens *tokens, size_t index, const Verb *verb, const Target *target) {
    Subjects subjects = {};

    if (verb->before_accounts)
        index = find_word(tokens, index, verb->before_accounts) + 1;
    else
        (void) (take_words(tokens, &index, "IF EXISTS") || take_words(tokens, &index, "IF NOT EXISTS"));

    for (bool is_name = true; index < tokens->count; index++) {
        if (verb->after_accounts && token_is(tokens, index, verb->after_accounts))
            break;
        if (is_name)
            add_subject(tokens, &index, target, &subjects);
        is_name = token_is(tokens, index, ",");
    }
    return subjects;
}

static bool is_on_system_database(const Tokens *tokens) {
    _cleanup_free_ char *database = token_text(tokens, find_word(tokens, 0, "ON") + 1);

    return streq(database, "mysql");
}

static const char *find_refusal(unsigned number, const Verb *verb, const Tokens *tokens,
                                const Subjects *subjects) {
    if (verb->effect == EFFECT_ADDS)
        return NULL;
    if (subjects->count == 0)
        return "it is too long to tell which accounts it is about";
    if (subjects->present == (verb->effect == EFFECT_ALTERS ? subjects->waiting : 0))
        return NULL;
    if (number == ERROR_NO_PLUGIN)
        return "the account would keep its former password. Give the cluster that authentication plugin, as "
               "with mysql_native_password: \"ON\" in spec.config.parameters";
    if (verb->effect != EFFECT_REVOKES || subjects->count > 1)
        return "it also changes an account that this cluster has";

    /* These errors are about one item of a list. */
    if ((number == ERROR_NO_PRIVILEGE || number == ERROR_NO_ROLE || number == ERROR_ROLE_NOT_HELD) &&
        find_word(tokens, 0, ",") < find_word(tokens, 0, "FROM"))
        return "the account may keep the other roles or privileges that it revokes";

    /* The account lacks what is to be revoked, unless a global grant or a pattern covers that database.
     * Nobody can write to the database mysql anyway. */
    if (number == ERROR_NO_DATABASE_GRANT && !is_on_system_database(tokens))
        return "the account may keep that privilege, since a cluster has no partial revokes";
    return NULL;
}

AccountFailure account_failure_judge(unsigned number, const char *message, const Target *target) {
    static const char opening[] = "'. Query: '";
    const char *context = strstr(message, "' on query. Default database: '");
    const char *start = context ? strstr(context, opening) : NULL;
    _cleanup_buffer_ Buffer statement = {};

    if (!start || !is_error_of_absence(number))
        return (AccountFailure){};

    start += strlen(opening);
    bool is_whole = strlen(message) <= MESSAGE_SIZE_WHOLE && text_has_suffix(start, "'");
    buffer_append(&statement, start, strlen(start) - is_whole);

    _cleanup_tokens_ Tokens tokens = tokens_read(&statement, false, SIZE_MAX);
    ARRAY_FOREACH (verb, verbs, ELEMENTSOF(verbs)) {
        size_t index = 0;

        if (!take_words(&tokens, &index, verb->words))
            continue;

        Subjects subjects = is_whole ? read_subjects(&tokens, index, verb, target) : (Subjects){};
        _cleanup_free_ char *names = buffer_steal(&subjects.names);
        _cleanup_free_ char *summary = xasprintf(
            "%s%s%s (%sMySQL error %u)", verb->words, strempty(names),
            subjects.count > NAMES_SHOWN_MAX ? " and others" : "",
            number == ERROR_NO_PLUGIN ? "the cluster lacks its authentication plugin, " : "", number);
        return (AccountFailure){text_printable(summary),
                                xstrdup(find_refusal(number, verb, &tokens, &subjects))};
    }
    return (AccountFailure){};
}

static int read_failure(Sql *sql, AccountFailure *ret, char **ret_gtid, usec_t *ret_time, Error *error) {
    _cleanup_free_ char *query = xasprintf(
        "SELECT applying_transaction AS gtid, last_error_number AS number, last_error_message AS message, "
        "FLOOR(UNIX_TIMESTAMP(applying_transaction_original_commit_timestamp) * 1000000) AS time "
        "FROM performance_schema.replication_applier_status_by_worker WHERE last_error_number NOT IN (0, %d)",
        ERROR_OTHER_WORKER_FAILED);
    _cleanup_rows_ SqlRows *rows = NULL;
    _cleanup_target_ Target target = {};

    int r = sql_query(sql, query, &rows, error);
    if (r < 0 || !sql_rows_next(rows))
        return r;

    _cleanup_free_ char *gtid = xstrdup(sql_rows_get(rows, "gtid"));
    _cleanup_free_ char *message = xstrdup(strempty(sql_rows_get(rows, "message")));
    unsigned number = (unsigned) sql_rows_get_number(rows, "number");
    usec_t time = sql_rows_get_number(rows, "time");
    if (isempty(gtid) || !is_error_of_absence(number) || sql_rows_next(rows))
        return 0;

    r = target_read(sql, &target, error);
    if (r < 0)
        return r;

    *ret = account_failure_judge(number, message, &target);
    *ret_gtid = TAKE_PTR(gtid);
    *ret_time = time;
    return 0;
}

int account_failure_read(Sql *sql, AccountFailure *ret, Error *error) {
    _cleanup_free_ char *gtid = NULL;
    usec_t time;

    return read_failure(sql, ret, &gtid, &time, error);
}

int account_failure_skip(Sql *sql, Error *error) {
    _cleanup_account_failure_ AccountFailure failure = {};
    _cleanup_free_ char *gtid = NULL;
    usec_t time = 0;

    int r = read_failure(sql, &failure, &gtid, &time, error);
    if (r < 0 || !account_failure_is_skippable(&failure))
        return r;

    _cleanup_free_ char *literal = sql_string(gtid);

    /* With the present time, it would end a restore ahead of transactions that the source committed earlier.
     */
    r = sql_run(sql, error, "SET original_commit_timestamp = %" PRIu64 ", gtid_next = %s", time, literal);
    if (r < 0)
        return r;

    r = sql_run_all(sql, STRV("BEGIN", "COMMIT"), error);
    int reset = sql_run_all(sql, STRV("ROLLBACK", "SET gtid_next = AUTOMATIC"), r < 0 ? NULL : error);
    if (r < 0 || reset < 0)
        return r < 0 ? r : reset;

    log_warning("Skipped the source's transaction %s, which cannot be applied here: %s.", gtid,
                failure.summary);
    return 0;
}
