/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/verbs/sql.h"

#include <termios.h>

#include "cmd/mysqlopctl/transport/root-session.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

static int read_stdin(Buffer *input, void *userdata, Error *error) {
    char data[32 * 1024];

    ssize_t size = TEMP_FAILURE_RETRY(read(STDIN_FILENO, data, sizeof(data)));
    if (size < 0)
        return error_wrap(error, errno_negative(), "cannot read the standard input");
    buffer_append(input, data, (size_t) size);
    return 0;
}

/* Sends the statement on the client's standard input. With --execute it would be part of the exec request,
 * and so appear in the API server's audit log. */
static int read_argument(Buffer *input, void *userdata, Error *error) {
    const char **statement = userdata;

    if (*statement)
        buffer_printf(input, "%s\n", TAKE_PTR(*statement));
    return 0;
}

static int run_on_terminal(const PrimaryPod *primary, KubePodExec command, Error *error) {
    struct termios saved, raw;

    if (tcgetattr(STDIN_FILENO, &saved) < 0)
        return errno_negative();
    raw = saved;
    cfmakeraw(&raw);
    tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);

    int r = root_session_run(primary, command, error);
    tcsetattr(STDIN_FILENO, TCSADRAIN, &saved);
    return r;
}

static int run_sql(const Options *options, Error *error) {
    const char *statement = options->arguments[1], *database = option_value(options, "database");
    _cleanup_strv_ char **arguments = NULL;
    _cleanup_primary_pod_ PrimaryPod primary = {};

    int r = primary_pod_open(options, options->arguments[0], &primary, error);
    if (r < 0)
        return r;

    if (database)
        strv_take(&arguments, xasprintf("--database=%s", database));
    if (isatty(STDOUT_FILENO))
        strv_append(&arguments, "--table");
    if (!options->legend)
        strv_append(&arguments, "--skip-column-names");

    const KubePodExec command = {
        .argv = (const char *const *) arguments,
        .terminal = !statement && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO),
        .read = statement ? read_argument : read_stdin,
        .from_stdin = !statement,
        .end_of_input = "\n\\g\\q\n",
        .userdata = &statement,
    };
    r = command.terminal ? run_on_terminal(&primary, command, error)
                         : root_session_run(&primary, command, error);
    return r <= 0 ? r : EXIT_FAILED;
}

const Verb sql_verb = {
    .name = "sql",
    .arguments = "NAME [STATEMENT]",
    .summary = "Run SQL on the primary, as root",
    .run = run_sql,
    .arguments_min = 1,
    .arguments_max = 2,
    .options = OPTIONS({"database", "DATABASE", "Start in this database"}),
};
