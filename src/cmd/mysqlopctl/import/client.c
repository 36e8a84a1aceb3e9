/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/import/client.h"

#include "lib/base/alloc.h"
#include "lib/base/quantity.h"
#include "lib/base/random.h"
#include "lib/base/text.h"

#define OUTPUT_KEPT (4 * KIB)
#define RESULT_SIZE_MAX (16 * MIB)

#define ERROR_PREFIX "ERROR "
#define AT_LINE " at line "

/* One run of the client. */
typedef struct Run {
    const PrimaryPod *primary;
    ClientScript script;
    void *userdata;

    /* A random word. The mysql client holds a named lock of this name while it is connected, which shows that
     * it is alive. The script's last statement prints the word, which shows that all others have run. */
    char *marker;
    bool lock_was_free; /* at the last check */
    bool ended;         /* the whole script has been handed to the client */
    bool confirmed;     /* the client has printed the marker */

    Buffer output, errors; /* from the client's standard output and standard error */
    size_t errors_size_max;
} Run;

static void run_done(Run *run) {
    free(run->marker);
    buffer_done(&run->output);
    buffer_done(&run->errors);
}

static void keep_errors(Run *run, const char *data, size_t size) {
    buffer_append(&run->errors, data, MIN(size, run->errors_size_max - run->errors.size));
}

/* Returns the client's last error message, without the statement that it prints before that. */
static const char *last_error(Run *run) {
    char *text = run->errors.data, *last = NULL;

    for (char *p = text; p && (p = strstr(p, ERROR_PREFIX)); p++)
        if (p == text || p[-1] == '\n')
            last = p;
    return text ? text_strip(last ?: text) : "the mysql client has failed";
}

static int on_query_output(int fd, const char *data, size_t size, void *userdata) {
    Run *run = userdata;

    if (fd == STDERR_FILENO)
        keep_errors(run, data, size);
    else
        buffer_append(&run->output, data, size);
    return run->output.size > RESULT_SIZE_MAX ? -EMSGSIZE : 0;
}

int client_query(const PrimaryPod *primary, const char *query, char **ret, Error *error) {
    _cleanup_(run_done) Run run = {.errors_size_max = OUTPUT_KEPT};
    const KubePodExec command = {
        .argv = STRV("--batch", "--raw", "--skip-column-names", "--connect-timeout=10", "--execute", query),
        .write = on_query_output,
        .userdata = &run,
    };

    int r = primary_pod_run_client(primary, command, error);
    if (r < 0)
        return r;
    if (r > 0)
        return error_set(error, -EIO, "cannot use %s: %s", primary->pod, last_error(&run));

    *ret = buffer_steal(&run.output);
    return 0;
}

int client_query_json(const PrimaryPod *primary, const char *query, Json **ret, Error *error) {
    _cleanup_free_ char *output = NULL;

    int r = client_query(primary, query, &output, error);
    if (r < 0)
        return r;

    const char *text = text_strip(output);
    r = json_parse(text, strlen(text), ret, error);
    if (r < 0)
        return error_wrap(error, r, "cannot read the answer of %s", primary->pod);
    return 0;
}

static int on_input(Buffer *script, void *userdata, Error *error) {
    Run *run = userdata;

    if (run->ended || run->script(script, run->userdata))
        return 0;

    run->ended = true;
    buffer_printf(script, "\nSELECT '%s';\n", run->marker);
    return 0;
}

/* Keeps the start of the client's errors and the end of its output. */
static int on_output(int fd, const char *data, size_t size, void *userdata) {
    Run *run = userdata;

    if (fd == STDERR_FILENO) {
        keep_errors(run, data, size);
        return 0;
    }

    buffer_append(&run->output, data, size);
    run->confirmed |= memmem(run->output.data, run->output.size, run->marker, strlen(run->marker)) != NULL;
    buffer_consume(&run->output, run->output.size - MIN(run->output.size, OUTPUT_KEPT));
    return 0;
}

/* Returns 1 once the marker has appeared, which ends the command. */
static int on_load_output(int fd, const char *data, size_t size, void *userdata) {
    on_output(fd, data, size, userdata);
    return ((Run *) userdata)->confirmed;
}

/* Called when the client has been silent for a while. A statement may take hours, so only mysqld can tell a
 * busy client from a dead one, by whether the marker's lock is held. The lock must be free twice in a row,
 * since at the first check the client may be about to connect, or its last output may still be on the way. */
static int on_stalled(void *userdata, Error *error) {
    Run *run = userdata;
    _cleanup_free_ char *query = xasprintf("SELECT IS_FREE_LOCK('%s')", run->marker), *output = NULL;

    if (client_query(run->primary, query, &output, NULL) < 0)
        return 0;

    bool is_free = output[0] == '1';
    if (is_free && run->lock_was_free)
        return error_set(error, -EIO, "the mysql client in %s has ended without an error message",
                         run->primary->pod);
    run->lock_was_free = is_free;
    return 0;
}

/* `option` is one more for the client, or NULL. */
static int run_script(Run *run, const char *option, int (*write)(int, const char *, size_t, void *),
                      Error *error) {
    run->marker = random_hex(16);

    _cleanup_free_ char *lock = xasprintf("--init-command=DO GET_LOCK('%s', 0)", run->marker);
    const KubePodExec command = {
        /* In binary mode the client leaves all bytes alone, and obeys no command in the file except
         * DELIMITER. */
        .argv = STRV("--batch", "--binary-mode", "--comments", "--unbuffered", "--skip-column-names", lock,
                     option),
        .read = on_input,
        .stalled = on_stalled,
        .write = write,
        .userdata = run,
    };

    return primary_pod_run_client(run->primary, command, error);
}

int client_load(const PrimaryPod *primary, ClientScript script, void *userdata, Error *error) {
    _cleanup_(run_done) Run run = {primary, script, userdata, .errors_size_max = OUTPUT_KEPT};

    int r = run_script(&run, NULL, on_load_output, error);
    if (run.confirmed)
        return 0;
    if (r >= 0 || run.errors.size > 0)
        return error_set(error, -EIO, "%s", last_error(&run));
    return r;
}

const char *client_parse_error(const char *message, unsigned *ret_code, uint64_t *ret_line) {
    const char *code = text_skip_prefix(message, ERROR_PREFIX), *line = code ? strstr(code, AT_LINE) : NULL;
    char *rest;

    if (!line || line > strchrnul(code, ':'))
        return NULL;

    *ret_code = (unsigned) strtoul(code, NULL, 10);
    *ret_line = strtoull(line + strlen(AT_LINE), &rest, 10);
    return rest;
}

/* Whether the error is one of the connection, or of a server that is no longer the primary. */
static bool is_loss_of_primary(unsigned code) {
    static const unsigned codes[] = {
        1053, /* ER_SERVER_SHUTDOWN */
        1317, /* ER_QUERY_INTERRUPTED */
        1836, /* ER_READ_ONLY_MODE */
        3032, /* ER_SERVER_OFFLINE_MODE */
    };

    ARRAY_FOREACH (known, codes, ELEMENTSOF(codes))
        if (*known == code)
            return true;
    return code >= 2000 && code < 3000; /* the client's own */
}

#define ER_PARSE_ERROR 1064
#define ER_OPTION_PREVENTS_STATEMENT 1290
#define ER_SIGNAL_EXCEPTION 1644

/* The client's two streams are not in order with each other, so the marker has to come the same way as the
 * errors for all of them to be in. A last statement that fails does that. */
#define LAST_ERROR "mysqlopctl has run the script"

static bool on_whole_script(Buffer *script, void *text) {
    buffer_printf(script, "%s\nSIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = '" LAST_ERROR "';", (char *) text);
    return false;
}

static int on_attempts_output(int fd, const char *data, size_t size, void *userdata) {
    Run *run = userdata;

    on_output(fd, data, size, run);
    if (run->errors.size == run->errors_size_max)
        return -EMSGSIZE;
    return run->confirmed && text_has_suffix(strempty(run->errors.data), ": " LAST_ERROR "\n");
}

int client_try_all(const PrimaryPod *primary, const char *script, Json **ret, Error *error) {
    _cleanup_(run_done)
        Run run = {primary, on_whole_script, (char *) script, .errors_size_max = RESULT_SIZE_MAX};
    _cleanup_json_ Json *failures = json_new_array();

    int r = run_script(&run, "--force", on_attempts_output, error);

    _cleanup_strv_ char **lines = strv_split(strempty(run.errors.data), "\n");
    STRV_FOREACH (text, lines) {
        unsigned code = 0;
        uint64_t line = 0;

        const char *message = text_skip_prefix(client_parse_error(*text, &code, &line), ": ");
        if (!message)
            continue;
        if (code == ER_SIGNAL_EXCEPTION && streq(message, LAST_ERROR)) {
            *ret = TAKE_PTR(failures);
            return 0;
        }
        if (is_loss_of_primary(code) ||
            (code == ER_OPTION_PREVENTS_STATEMENT && strstr(message, "read-only")))
            return error_set(error, -EIO, "%s", message);

        /* A syntax error quotes the statement. */
        json_append(
            failures,
            JSON_OBJECT({"line", json_int((int64_t) line)},
                                          {"message", json_string(code == ER_PARSE_ERROR
                                                                      ? "MySQL does not understand the statement"
                                                                      : message)}));
    }

    return r < 0 ? r : error_set(error, -EIO, "the mysql client in %s has ended early", primary->pod);
}
