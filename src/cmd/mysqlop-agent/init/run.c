/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/init/run.h"

#include <errmsg.h>
#include <mysqld_error.h>
#include <openssl/sha.h>

#include "cmd/mysqlop-agent/init/files.h"
#include "cmd/mysqlop-agent/init/progress.h"
#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"
#include "lib/base/worker.h"

/* A script that holds a global read lock would keep the progress from being written for ever. */
#define PROGRESS_LOCK_WAIT "10"

#define ER_SERVER_OFFLINE 3032 /* MySQL's own, which the connector's headers lack */

/* Most of mysqld's messages can quote a value, or a piece of the statement. These have only names. */
static const unsigned quotable_errors[] = {
    ER_DB_CREATE_EXISTS, ER_DBACCESS_DENIED_ERROR,        ER_NO_DB_ERROR,
    ER_BAD_DB_ERROR,     ER_TABLE_EXISTS_ERROR,           ER_TABLEACCESS_DENIED_ERROR,
    ER_NO_SUCH_TABLE,    ER_SPECIFIC_ACCESS_DENIED_ERROR, ER_OPTION_PREVENTS_STATEMENT,
    ER_PARSE_ERROR, /* sql.h leaves out its details */
};

/* One attempt at one key. */
typedef struct KeyRun {
    Sql *agent; /* borrowed */
    Sql *root;
    InitProgress *progress;

    Script script;
    uint64_t count; /* of the statements that have been read and are done with */
    char *digest;   /* of those; NULL while there are none */
} KeyRun;

static void key_run_done(KeyRun *run) {
    sql_free(run->root);
    free(run->digest);
}

static char *digest_of(const char *earlier, const char *text, size_t size) {
    _cleanup_buffer_ Buffer buffer = {};
    uint8_t digest[SHA256_DIGEST_LENGTH];

    buffer_puts(&buffer, strempty(earlier));
    buffer_append(&buffer, text, size);
    SHA256((const uint8_t *) buffer.data, buffer.size, digest);
    return text_hex(digest, sizeof(digest));
}

static char *file_digest(const InitFile *file) {
    return digest_of(NULL, file->text, strlen(file->text));
}

static void key_run_count(KeyRun *run, const ScriptStatement *statement) {
    _cleanup_free_ char *earlier = run->digest;

    run->digest = digest_of(earlier, statement->text, statement->size);
    run->count++;
}

static int key_run_next(KeyRun *run, ScriptStatement *ret, Error *error) {
    run->script.no_backslash_escapes = !sql_has_backslash_escapes(run->root);
    return script_next(&run->script, ret, error);
}

/* Whether the error says nothing about the statement, which may even have taken effect. */
static bool is_interruption(unsigned number) {
    return (number >= CR_MIN_ERROR && number <= CR_MAX_ERROR) || number == ER_SERVER_SHUTDOWN ||
           number == ER_QUERY_INTERRUPTED || number == ER_SERVER_OFFLINE;
}

/* Returns -EINVAL if mysqld has refused the statement. */
static int key_run_execute(KeyRun *run, const ScriptStatement *statement, Error *error) {
    _cleanup_error_ Error cause = {};

    if (sql_run_as_client(run->root, statement->text, statement->size, &cause) >= 0)
        return 0;

    unsigned number = sql_errno(run->root);
    if (is_interruption(number))
        return error_set(error, -ECONNRESET, "the session has ended (error %u)", number);

    ARRAY_FOREACH (quotable, quotable_errors, ELEMENTSOF(quotable_errors))
        if (number == *quotable)
            return error_set(error, -EINVAL, "line %u: %s", statement->line, cause.message);
    return error_set(error, -EINVAL, "line %u: MySQL error %u", statement->line, number);
}

/* Moves past the statements that an earlier attempt has committed, and sets up the session as they did. */
static int key_run_skip(KeyRun *run, Error *error) {
    const InitProgress *progress = run->progress;

    while (run->count < progress->statements) {
        ScriptStatement statement;

        int r = key_run_next(run, &statement, NULL);
        if (r <= 0)
            break;

        r = script_statement_sets_session(&statement) ? key_run_execute(run, &statement, error) : 0;
        if (r < 0)
            return r;
        key_run_count(run, &statement);
    }

    if (!streq(run->digest, progress->statements_digest))
        return error_set(
            error, -EINVAL,
            "before line %u: these statements have run, and have been changed since. Put them back",
            progress->line);
    return 0;
}

/* Notes that all the statements so far are committed, and that the next one starts in this line. */
static void key_run_advance(KeyRun *run, unsigned line) {
    run->progress->line = line;
    run->progress->statements = run->count;
    text_replace(&run->progress->statements_digest, run->digest);
}

/* DDL commits the open transaction even if it then fails. An error has no flags, so DO fetches them. */
static bool failure_has_committed(Sql *root) {
    unsigned number = sql_errno(root);

    return number != ER_LOCK_DEADLOCK && number != ER_LOCK_WAIT_TIMEOUT && sql_run(root, NULL, "DO 0") >= 0 &&
           !sql_in_transaction(root);
}

static int key_run_store(KeyRun *run, unsigned line, Error *error) {
    key_run_advance(run, line);
    return init_progress_write(run->agent, run->progress, error);
}

/* Within a transaction the progress stays at its start, since an error rolls all of it back. */
static int key_run_statement(KeyRun *run, const ScriptStatement *statement, bool first, Error *error) {
    bool in_transaction = !first && sql_in_transaction(run->root);

    if (worker_is_abandoned())
        return error_set(error, -ECANCELED, "this member is no longer the primary");

    int r = in_transaction ? 0 : key_run_store(run, statement->line, error);
    if (r < 0)
        return r;

    r = key_run_execute(run, statement, error);
    if (r == -EINVAL && failure_has_committed(run->root))
        key_run_advance(run, statement->line);
    if (r < 0)
        return r;

    /* The next transaction starts with this statement, which is harmless to run again. */
    if (in_transaction && sql_in_transaction(run->root) && script_statement_chains(statement))
        return key_run_store(run, statement->line, error);
    return 0;
}

static int key_run_rest(KeyRun *run, Error *error) {
    ScriptStatement statement;
    int r;

    for (bool first = true; (r = key_run_next(run, &statement, error)) > 0; first = false) {
        r = key_run_statement(run, &statement, first, error);
        if (r < 0)
            return r;
        key_run_count(run, &statement);
    }

    if (!sql_in_transaction(run->root))
        key_run_advance(run, run->script.line);
    else if (r == 0)
        return error_set(error, -EINVAL, "line %u: this transaction has no COMMIT", run->progress->line);
    return r < 0 ? -EINVAL : 0;
}

static int key_run_all(KeyRun *run, const SqlLogin *root, Error *error) {
    int r = sql_connect(root, &run->root, error);
    if (r < 0)
        return error_wrap(error, r, "cannot log in as root");

    r = sql_reset_as_client(run->root, error);
    if (r < 0)
        return r;

    r = key_run_skip(run, error);
    if (r < 0)
        return r;

    return key_run_rest(run, error);
}

/* Puts the progress at the start of this key, or at the end of all keys if it is NULL. */
static void move_to_key(InitProgress *progress, const InitFile *file) {
    Json *completed = TAKE_PTR(progress->completed) ?: json_new_object();

    init_progress_done(progress);
    *progress =
        (InitProgress){.finished = !file, .completed = completed, .key = xstrdup(file ? file->key : NULL)};
}

/* Runs the key, and stores how that has ended, unless it is interrupted. `next` is the key after it. */
static int run_key(const InitRequest *request, Sql *agent, const InitFile *file, const InitFile *next,
                   InitProgress *progress, Error *error) {
    _cleanup_(key_run_done) KeyRun run = {.agent = agent, .progress = progress, .script = file->script};
    _cleanup_error_ Error cause = {};

    if (!streq(progress->key, file->key))
        move_to_key(progress, file);
    if (progress->text_digest && !progress->failure)
        text_replace(&progress->interrupted_digest, progress->text_digest);
    free(progress->text_digest);
    progress->text_digest = file_digest(file);
    free(TAKE_PTR(progress->failure));

    int r = key_run_all(&run, &request->root, &cause);
    sql_free(TAKE_PTR(run.root));
    if (r == -EINVAL)
        progress->failure = text_printable(error_message(&cause, r));
    else if (r < 0)
        return error_set(error, r, "%s: %s", file->key, error_message(&cause, r));
    else {
        _cleanup_free_ char *digest = TAKE_PTR(progress->text_digest);

        move_to_key(progress, next);
        json_set(progress->completed, file->key, json_string(digest));
    }
    return init_progress_write(agent, progress, error);
}

/* The key of the progress, or the one after it if the user has removed that key. NULL if none is left. */
static const InitFile *find_due(const InitFiles *files, const InitProgress *progress) {
    ARRAY_FOREACH (file, files->items, files->count)
        if (strcmp(file->key, strempty(progress->key)) >= 0)
            return file;
    return NULL;
}

static bool has_key(const InitFiles *files, const char *key) {
    ARRAY_FOREACH (file, files->items, files->count)
        if (streq(file->key, key))
            return true;
    return false;
}

/* The name under which this text has run, in whole or in part, if no key has that name any more. */
static const char *find_former_name(const InitFiles *files, const InitFile *file,
                                    const InitProgress *progress) {
    _cleanup_free_ char *digest = file_digest(file);

    JSON_OBJECT_FOREACH (completed, progress->completed)
        if (streq(digest, json_as_string(completed.value)) && !has_key(files, completed.key))
            return completed.key;
    return streq(digest, progress->text_digest) && !has_key(files, progress->key) ? progress->key : NULL;
}

/* Refuses keys that have been added or renamed since the SQL began, if they would be skipped or run twice. */
static int check_keys(const InitFiles *files, const InitProgress *progress, Error *error) {
    ARRAY_FOREACH (file, files->items, files->count) {
        if (streq(file->key, progress->key) || json_get(progress->completed, file->key))
            continue;

        const char *former = find_former_name(files, file, progress);
        if (former)
            return error_set(error, -EINVAL, "%s has already run as %s. Give it that name back", file->key,
                             former);
        if (strcmp(file->key, strempty(progress->key)) < 0)
            return error_set(
                error, -EINVAL,
                "%s has not run, but sorts before %s, at which the SQL has stopped. Give it a later "
                "name, or move its statements there",
                file->key, progress->key);
    }
    return 0;
}

static int check_may_run(const InitFile *file, const InitProgress *progress, Error *error) {
    _cleanup_free_ char *digest = file_digest(file);
    bool unchanged = streq(digest, progress->text_digest);

    if (!streq(file->key, progress->key) || (!unchanged && !streq(digest, progress->interrupted_digest)))
        return 0;
    if (unchanged && progress->failure)
        return error_set(error, -EINVAL, "%s, %s. Once that key is corrected, it goes on from line %u",
                         file->key, progress->failure, progress->line);
    return error_set(
        error, -EINVAL,
        "%s, line %u: interrupted. The statement or transaction that starts there may have taken "
        "effect. If so, remove it, and otherwise add a comment. Once that key has changed, it "
        "goes on from there",
        file->key, progress->line);
}

static int connect_as_agent(const InitRequest *request, Sql **ret, Error *error) {
    int r = sql_connect(&request->agent, ret, error);
    if (r < 0)
        return r;

    return sql_run(*ret, error, "SET SESSION lock_wait_timeout = " PROGRESS_LOCK_WAIT);
}

/* Returns an InitState, or -EINVAL for what the user has to put right. Any other error is worth a retry. */
static int advance(const InitRequest *request, char **ret_key, Error *error) {
    _cleanup_(init_progress_done) InitProgress progress = {};
    _cleanup_(init_files_done) InitFiles files = {};
    _cleanup_(sql_freep) Sql *agent = NULL;

    int r = connect_as_agent(request, &agent, error);
    if (r < 0)
        return r;

    int begun = init_progress_read(agent, &progress, error);
    if (begun < 0)
        return begun;
    if (progress.finished)
        return request->data_is_new ? INIT_SUCCEEDED : INIT_IGNORED;
    if (!begun && !request->data_is_new)
        return INIT_IGNORED;

    r = init_files_read(request->directory, &files, error);
    if (r < 0)
        return r;

    r = check_keys(&files, &progress, error);
    if (r < 0)
        return r;

    const InitFile *file = find_due(&files, &progress), *last = &files.items[files.count - 1];
    if (!file) {
        r = init_progress_write(agent, &(InitProgress){.finished = true}, error);
        return r < 0 ? r : INIT_SUCCEEDED;
    }

    r = check_may_run(file, &progress, error);
    if (r < 0)
        return r;
    if (!request->execute) {
        *ret_key = xstrdup(file->key);
        return INIT_RUNNING;
    }

    r = begun ? 0 : init_progress_create_table(agent, error);
    if (r < 0)
        return r;

    r = run_key(request, agent, file, file == last ? NULL : file + 1, &progress, error);
    if (r < 0)
        return r;
    if (progress.failure)
        return check_may_run(file, &progress, error);
    if (progress.finished)
        return INIT_SUCCEEDED;

    *ret_key = xstrdup(progress.key);
    return INIT_RUNNING;
}

InitState init_run(const InitRequest *request, char **ret_message) {
    _cleanup_error_ Error error = {};
    _cleanup_free_ char *key = NULL;

    int r = advance(request, &key, &error);
    if (r < 0) {
        *ret_message = text_printable(error_message(&error, r));
        return r == -EINVAL ? INIT_FAILED : INIT_PENDING;
    }

    *ret_message = key ? xasprintf("running %s", key) : NULL;
    return (InitState) r;
}
