/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/kube/pod-exec.h"

#include <poll.h>
#include <sys/ioctl.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/kube/call.h"
#include "lib/kube/connection.h"
#include "lib/net/url.h"
#include "lib/net/websocket.h"

#define PROTOCOL_WITH_CLOSE "v5.channel.k8s.io"
#define PROTOCOLS PROTOCOL_WITH_CLOSE ", v4.channel.k8s.io"
#define PIECE_SIZE ((size_t) 32 * 1024)
#define PING_PERIOD (15 * USEC_PER_SEC) /* keeps proxies from ending a quiet session */
#define FATAL_ERROR_GRACE (3 * USEC_PER_SEC)
#define STALL_PERIOD (10 * USEC_PER_SEC)
#define POLL_MSEC 250

/* The first byte of each WebSocket message names its channel. */
typedef enum Channel {
    CHANNEL_INPUT = 0,
    CHANNEL_OUTPUT = STDOUT_FILENO,
    CHANNEL_ERRORS = STDERR_FILENO,
    CHANNEL_STATUS = 3,
    CHANNEL_RESIZE = 4,
    CHANNEL_CLOSE = 255,
} Channel;

typedef struct Session {
    const KubePodExec *command;
    WebSocket *socket;
    bool reading;
    struct winsize size;
    usec_t pinged_at;
    Json *status;

    /* How many bytes of command->fatal_error_prefix the current line of standard error has matched, or
     * SIZE_MAX after a mismatch. */
    size_t matched;

    bool fatal_error_seen;
    usec_t output_at, input_at, checked_at;
} Session;

static int command_path(const KubePodExec *command, char **ret, Error *error) {
    const KubeCall call = {KUBE_GET, &kube_pods, command->namespace, command->pod, .subresource = "exec"};
    Buffer path = {};
    KubeEncodedCall encoded;

    int r = kube_call_encode(&call, NULL, &encoded, error);
    if (r < 0)
        return r;
    buffer_puts(&path, encoded.path);
    kube_encoded_call_done(&encoded);

    url_add_query(&path, "container", command->container);
    url_add_query(&path, "stdin", command->read ? "true" : NULL);
    url_add_query(&path, "stdout", "true");
    url_add_query(&path, command->terminal ? "tty" : "stderr", "true");
    STRV_FOREACH (argument, command->argv) {
        _cleanup_free_ char *escaped = url_escape(*argument);

        buffer_printf(&path, "&command=%s", escaped);
    }

    *ret = buffer_steal(&path);
    return 0;
}

static int explain_refusal(int code, const char *body, Error *error) {
    const char *start = strchr(body, '{'), *end = strrchr(body, '}');
    _cleanup_json_ Json *status = NULL;

    if (start && end > start)
        (void) json_parse(start, (size_t) (end + 1 - start), &status, NULL);

    const char *message = json_get_string(status, "message");
    int r = kube_result_from_status(code, status);
    return isempty(message) ? error_set(error, r, "the API server answered with HTTP status %d", code)
                            : error_set(error, r, "%s", message);
}

static int session_open(KubeClient *client, Session *session, Error *error) {
    KubeConnection *connection = kube_client_connection(client);
    _cleanup_free_ char *path = NULL, *body = NULL;

    int r = command_path(session->command, &path, error);
    if (r < 0)
        return r;
    r = kube_connection_prepare_blocking(connection, USEC_INFINITY, error);
    if (r < 0)
        return r;

    r = kube_connection_open_websocket(connection, path, PROTOCOLS, &session->socket, &body, error);
    if (r < 0)
        return error_wrap(error, r, "%s", kube_client_server(client));
    if (!session->socket)
        return explain_refusal(r, body, error);
    return 0;
}

static void session_send(Session *session, Channel channel, const char *data, size_t size) {
    for (size_t done = 0; done < size; done += PIECE_SIZE) {
        _cleanup_buffer_ Buffer message = {};

        buffer_append(&message, &(uint8_t){channel}, 1);
        buffer_append(&message, data + done, MIN(size - done, PIECE_SIZE));
        websocket_send(session->socket, message.data, message.size);
    }
}

static void scan_for_fatal_error(Session *session, const char *data, size_t size) {
    const char *prefix = session->command->fatal_error_prefix;

    for (size_t i = 0; prefix && !session->fatal_error_seen && i < size; i++) {
        if (session->matched != SIZE_MAX && data[i] == prefix[session->matched])
            session->matched++;
        else if (data[i] == '\n')
            session->matched = 0;
        else
            session->matched = SIZE_MAX;
        session->fatal_error_seen = session->matched == strlen(prefix);
    }
}

static int on_message(const char *data, size_t size, void *userdata) {
    Session *session = userdata;
    const KubePodExec *command = session->command;

    if (size < 2)
        return 0;
    if (data[0] == CHANNEL_STATUS)
        return json_parse(data + 1, size - 1, &session->status, NULL) < 0 ? -EBADMSG : 1;
    if (data[0] != CHANNEL_OUTPUT && data[0] != CHANNEL_ERRORS)
        return 0;
    if (data[0] == CHANNEL_ERRORS)
        scan_for_fatal_error(session, data + 1, size - 1);

    int r = command->write ? command->write(data[0], data + 1, size - 1, command->userdata)
                           : fd_write_all(data[0], data + 1, size - 1);
    session->output_at = clock_monotonic();
    return r;
}

static int session_send_input(Session *session, Error *error) {
    const KubePodExec *command = session->command;
    _cleanup_buffer_ Buffer input = {};

    int r = command->read(&input, command->userdata, error);
    if (r < 0)
        return r;

    session->input_at = clock_monotonic();
    session->reading = input.size > 0;
    if (session->reading)
        session_send(session, CHANNEL_INPUT, input.data, input.size);
    else if (streq(websocket_protocol(session->socket), PROTOCOL_WITH_CLOSE))
        session_send(session, CHANNEL_CLOSE, &(char){CHANNEL_INPUT}, 1);
    else if (command->end_of_input)
        session_send(session, CHANNEL_INPUT, command->end_of_input, strlen(command->end_of_input));
    return 0;
}

static void session_resize_and_ping(Session *session) {
    struct winsize size;

    if (session->command->terminal && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 &&
        (size.ws_col != session->size.ws_col || size.ws_row != session->size.ws_row)) {
        _cleanup_free_ char *text = xasprintf("{\"Width\":%u,\"Height\":%u}", size.ws_col, size.ws_row);

        session->size = size;
        session_send(session, CHANNEL_RESIZE, text, strlen(text));
    }

    if (clock_monotonic() - session->pinged_at >= PING_PERIOD && !websocket_has_backlog(session->socket)) {
        session->pinged_at = clock_monotonic();
        websocket_ping(session->socket);
    }
}

static int session_check_stall(Session *session, Error *error) {
    const KubePodExec *command = session->command;
    usec_t moved_at = MAX(session->output_at, session->input_at);

    if (!command->stalled || clock_monotonic() - MAX(moved_at, session->checked_at) < STALL_PERIOD)
        return 0;

    int r = command->stalled(command->userdata, error);
    session->checked_at = clock_monotonic();
    return r;
}

/* More input is read only when the previous piece has been sent, so memory use does not depend on the size of
 * the input. */
static int session_run(Session *session, Error *error) {
    for (;;) {
        if (session->command->cancelled && *session->command->cancelled)
            return -ECANCELED;

        session_resize_and_ping(session);

        int r = websocket_pump(session->socket, on_message, session);
        if (r == -ECONNRESET)
            return error_set(error, r, "the connection to pod %s has ended early", session->command->pod);
        if (r != 0)
            return r;
        if (session->fatal_error_seen && clock_monotonic() - session->output_at >= FATAL_ERROR_GRACE)
            return 0;

        bool backlog = websocket_has_backlog(session->socket);
        bool may_read = !session->command->output_first || session->output_at > 0;
        bool wants_input = may_read && session->reading && !session->fatal_error_seen && !backlog;
        struct pollfd fds[] = {
            {websocket_fd(session->socket), POLLIN | (backlog ? POLLOUT : 0)},
            {wants_input ? STDIN_FILENO : -1, POLLIN},
        };

        bool ready = wants_input && !session->command->from_stdin;
        if (!ready)
            ready = poll(fds, ELEMENTSOF(fds), POLL_MSEC) > 0 && fds[1].revents;
        r = ready ? session_send_input(session, error) : session_check_stall(session, error);
        if (r < 0)
            return r;
    }
}

static int exit_status(Json *status, Error *error) {
    Json *cause = json_find(json_get(status, "details", "causes"), "reason", "ExitCode");
    uint64_t code;

    if (!status || streq(json_get_string(status, "status"), "Success"))
        return 0;
    if (text_to_u64(json_get_string(cause, "message"), &code) >= 0 && code <= UINT8_MAX)
        return (int) code;
    return error_set(error, -EIO, "%s", json_get_string(status, "message") ?: "the program could not be run");
}

static void session_done(Session *session) {
    websocket_free(session->socket);
    json_unref(session->status);
}

int kube_pod_exec_run(KubeClient *client, const KubePodExec *command, Error *error) {
    _cleanup_(session_done)
        Session session = {.command = command, .reading = command->read, .pinged_at = clock_monotonic()};

    int r = session_open(client, &session, error);
    if (r < 0)
        return r;

    if (command->first_input)
        session_send(&session, CHANNEL_INPUT, command->first_input->data, command->first_input->size);

    session.checked_at = clock_monotonic();
    r = session_run(&session, error);
    if (r < 0)
        return r;

    if (session.fatal_error_seen && !session.status)
        return EXIT_FAILURE;
    return exit_status(session.status, error);
}
