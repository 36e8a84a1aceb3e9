/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/transport/root-session.h"

#include "cmd/mysqlopctl/output/output.h"
#include "lib/base/file.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "mysql/accounts/console.h"

/* More than the buffers on the way to the pod hold. A client that has taken this much has logged in. */
#define KEPT_INPUT_MAX (64 * MIB)

/* As long as "ERROR 1040 (HY000):". The error of a statement has " at line" in place of the colon. */
#define REFUSAL_SIZE 19

typedef enum LoginState {
    LOGIN_UNKNOWN,
    LOGIN_REFUSED,
    LOGIN_SETTLED, /* the client has logged in, or has failed in a way that another account would too */
} LoginState;

typedef struct Attempt {
    const KubePodExec *command; /* the caller's */
    int error_fd;               /* on which the client's errors arrive */
    LoginState state;

    /* Held while the state is LOGIN_UNKNOWN. */
    Buffer input, errors;
    bool input_ended;
} Attempt;

static void attempt_done(Attempt *attempt) {
    buffer_done(&attempt->input);
    buffer_done(&attempt->errors);
}

static int attempt_settle(Attempt *attempt) {
    int r = fd_write_all(attempt->error_fd, attempt->errors.data, attempt->errors.size);

    attempt->state = LOGIN_SETTLED;
    attempt_done(attempt);
    return r;
}

/* The limits are max_connections, max_user_connections, and those of the account. */
static bool is_refusal(const char *text) {
    STRV_FOREACH (start, STRV("ERROR 1040 (", "ERROR 1203 (", "ERROR 1226 ("))
        if (text_skip_prefix(text, *start))
            return text[REFUSAL_SIZE - 1] == ':';
    return false;
}

static int on_first_output(int fd, const char *data, size_t size, void *userdata) {
    Attempt *attempt = userdata;

    if (attempt->state == LOGIN_UNKNOWN && fd == attempt->error_fd) {
        buffer_append(&attempt->errors, data, size);
        if (attempt->errors.size < REFUSAL_SIZE)
            return 0;
        if (!is_refusal(attempt->errors.data))
            return attempt_settle(attempt);

        attempt->state = LOGIN_REFUSED;
        return 1;
    }

    int r = attempt_settle(attempt);
    if (r < 0)
        return r;
    return fd_write_all(fd, data, size);
}

static int read_and_keep(Buffer *input, void *userdata, Error *error) {
    Attempt *attempt = userdata;

    int r = attempt->command->read(input, attempt->command->userdata, error);
    if (r < 0 || attempt->state != LOGIN_UNKNOWN)
        return r;

    attempt->input_ended = input->size == 0;
    if (input->size > 0)
        buffer_append(&attempt->input, input->data, input->size);
    return attempt->input.size > KEPT_INPUT_MAX ? attempt_settle(attempt) : 0;
}

static int read_rest(Buffer *input, void *userdata, Error *error) {
    Attempt *attempt = userdata;

    return attempt->input_ended ? 0 : attempt->command->read(input, attempt->command->userdata, error);
}

static int run_as_console(const PrimaryPod *primary, Attempt *attempt, Error *error) {
    KubePodExec command = *attempt->command;
    _cleanup_strv_ char **arguments = NULL;

    output_note("There is no connection left for root. Logging in as " ACCOUNT_CONSOLE
                ", which has the same privileges.");
    if (command.terminal) /* it is in raw mode, in which a line feed does not return the cursor */
        (void) fputc('\r', stderr);

    strv_append(&arguments, "--init-command=" CONSOLE_ACT_AS_CLIENT);
    STRV_FOREACH (argument, command.argv)
        strv_append(&arguments, *argument);

    command.argv = (const char *const *) arguments;
    command.first_input = &attempt->input;
    command.read = read_rest;
    command.from_stdin &= !attempt->input_ended;
    command.userdata = attempt;
    return mysql_client_run(primary->transport, primary->pod, LOGIN_CONSOLE, command, error);
}

int root_session_run(const PrimaryPod *primary, KubePodExec command, Error *error) {
    _cleanup_(attempt_done) Attempt attempt = {&command, command.terminal ? STDOUT_FILENO : STDERR_FILENO};
    KubePodExec first = command;

    /* A terminal would echo early input ahead of the client's first words. */
    first.output_first = command.terminal;
    first.read = read_and_keep;
    first.write = on_first_output;
    first.userdata = &attempt;

    int r = primary_pod_run_client(primary, first, error);
    if (attempt.state == LOGIN_REFUSED)
        return run_as_console(primary, &attempt, error);

    (void) attempt_settle(&attempt);
    return r;
}
