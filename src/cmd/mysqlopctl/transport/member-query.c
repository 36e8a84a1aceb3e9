/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/transport/member-query.h"

#include "client/view-field.h"
#include "cmd/mysqlopctl/transport/mysql-client.h"
#include "lib/base/alloc.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "mysql/client/sql.h"

#define OUTPUT_SIZE_MAX (256 * MIB)
#define ERRORS_SIZE_MAX 2000

typedef struct Run {
    const char *statement; /* NULL once it has been sent */
    Buffer output, errors;
} Run;

static void run_done(Run *run) {
    buffer_done(&run->output);
    buffer_done(&run->errors);
}

static int on_input(Buffer *input, void *userdata, Error *error) {
    Run *run = userdata;

    if (run->statement)
        buffer_printf(input, SQL_SESSION ", time_zone = '+00:00'; %s;\n", TAKE_PTR(run->statement));
    return 0;
}

static int on_output(int fd, const char *data, size_t size, void *userdata) {
    Run *run = userdata;

    if (fd == STDERR_FILENO)
        buffer_append(&run->errors, data, MIN(size, ERRORS_SIZE_MAX - run->errors.size));
    else
        buffer_append(&run->output, data, size);
    return run->output.size > OUTPUT_SIZE_MAX ? -EMSGSIZE : 0;
}

static int on_stall(void *userdata, Error *error) {
    return error_set(error, -ETIMEDOUT, "mysqld does not answer");
}

/* In batch mode the client writes a line feed, a tab, a NUL and a backslash as \n, \t, \0 and \\. The first
 * two become spaces, and a NUL stays as it is written. */
static Json *value_new(char *field) {
    char *out = field;

    for (const char *in = field; *in; in++)
        if (in[0] == '\\' && in[1] && in[1] != '0')
            *out++ = *++in == '\\' ? '\\' : ' ';
        else
            *out++ = (char) (*in == '\r' ? ' ' : *in);
    *out = '\0';
    return view_string(field);
}

static Json *rows_new(char *text) {
    _cleanup_strv_ char **columns = strv_split(strempty(strsep(&text, "\n")), "\t");
    Json *rows = json_new_array();

    while (!isempty(text)) {
        char *line = strsep(&text, "\n");
        Json *row = json_new_object();

        STRV_FOREACH (column, columns)
            if (line)
                json_set(row, *column, value_new(strsep(&line, "\t")));
        json_append(rows, row);
    }
    return rows;
}

/* -EACCES if the client has failed before it has run any statement. */
static int query_as(Transport *transport, const char *member, Login login, const char *statement, Json **ret,
                    Error *error) {
    _cleanup_(run_done) Run run = {statement};
    const KubePodExec command = {
        .argv = STRV("--batch", "--connect-timeout=4"),
        .read = on_input,
        .end_of_input = "\\q\n",
        .stalled = on_stall,
        .write = on_output,
        .userdata = &run,
    };

    int r = mysql_client_run(transport, member, login, command, error);
    if (r < 0)
        return r;
    if (r > 0) {
        const char *message = run.errors.data ? text_strip(run.errors.data) : "the mysql client has failed";

        return error_set(error, strstr(message, ") at line ") ? -EREMOTEIO : -EACCES, "%s", message);
    }

    if (ret)
        *ret = rows_new(run.output.data);
    return 0;
}

int member_query(Transport *transport, const char *member, const char *statement, Json **ret, Error *error) {
    int r = query_as(transport, member, LOGIN_CONSOLE, statement, ret, error);
    if (r == -EACCES)
        r = query_as(transport, member, LOGIN_AGENT, statement, ret, error);
    if (r < 0 && r != -EREMOTEIO)
        return error_wrap(error, r, "cannot ask %s", member);
    return r;
}
