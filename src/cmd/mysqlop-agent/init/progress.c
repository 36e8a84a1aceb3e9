/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/init/progress.h"

#include <mysqld_error.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define TABLE "mysql.mysqlop_init"
#define PROGRESS_VERSION 1

void init_progress_done(InitProgress *progress) {
    json_unref(progress->completed);
    free(progress->key);
    free(progress->statements_digest);
    free(progress->text_digest);
    free(progress->failure);
    free(progress->interrupted_digest);
    *progress = (InitProgress){};
}

int init_progress_read(Sql *sql, InitProgress *ret, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;
    _cleanup_json_ Json *json = NULL;

    int r = sql_query(sql, "SELECT progress FROM " TABLE, &rows, error);
    if (r < 0)
        return sql_errno(sql) == ER_NO_SUCH_TABLE ? 0 : r;
    if (!sql_rows_next(rows))
        return 0;

    const char *text = strempty(sql_rows_get(rows, "progress"));
    if (json_parse(text, strlen(text), &json, NULL) < 0 || json_get_int(json, "version") != PROGRESS_VERSION)
        return error_set(error, -EINVAL, "this agent cannot read the row in " TABLE);

    *ret = (InitProgress){
        .finished = json_get_bool(json, "finished"),
        .completed = json_ref(json_get(json, "completed")),
        .key = xstrdup(json_get_string(json, "key")),
        .line = (unsigned) json_get_int(json, "line"),
        .statements = (uint64_t) json_get_int(json, "statements"),
        .statements_digest = xstrdup(json_get_string(json, "statementsDigest")),
        .text_digest = xstrdup(json_get_string(json, "textDigest")),
        .failure = xstrdup(json_get_string(json, "failure")),
        .interrupted_digest = xstrdup(json_get_string(json, "interruptedDigest")),
    };
    return 1;
}

int init_progress_create_table(Sql *sql, Error *error) {
    return sql_run(sql, error,
                   "CREATE TABLE IF NOT EXISTS " TABLE
                   " (id INT PRIMARY KEY, progress LONGBLOB NOT NULL) ENGINE = InnoDB");
}

int init_progress_write(Sql *sql, const InitProgress *progress, Error *error) {
    _cleanup_json_ Json *json =
        JSON_OBJECT({"version", json_int(PROGRESS_VERSION)},
                                            {"finished", json_boolean(progress->finished)},
                                            {"completed", json_ref(progress->completed)},
{"key", json_string(progress->key)},
                                            {"line", json_int(progress->line)},
                                            {"statements", json_int((int64_t) progress->statements)},
                                            {"statementsDigest", json_string(progress->statements_digest)},
                                            {"textDigest", json_string(progress->text_digest)},
                                            {"interruptedDigest", json_string(progress->interrupted_digest)},
                                            {"failure", json_string(progress->failure)});
    _cleanup_free_ char *text = json_format(json), *quoted = sql_string(text);

    return sql_run(sql, error, "REPLACE INTO " TABLE " VALUES (1, %s)", quoted);
}
