/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/net/websocket.h"

#include <poll.h>

#include "lib/base/alloc.h"
#include "lib/base/base64.h"
#include "lib/base/buffer.h"
#include "lib/base/random.h"
#include "lib/base/text.h"

#define HANDSHAKE_TIMEOUT (60 * USEC_PER_SEC)
#define HANDSHAKE_SIZE_MAX ((size_t) 64 * 1024)
#define MESSAGE_SIZE_MAX ((size_t) 16 * 1024 * 1024)
#define STATUS_SWITCHING 101

/* RFC 6455, section 5.2. */
#define BIT_FINAL 0x80U
#define BIT_MASKED 0x80U
#define LENGTH_16 126U
#define LENGTH_64 127U

typedef enum Opcode {
    OPCODE_BINARY = 2,
    OPCODE_CLOSE = 8,
    OPCODE_PING = 9,
    OPCODE_PONG = 10,
} Opcode;

struct WebSocket {
    HttpClient *client;
    CURL *easy;
    struct curl_slist *connect_to;
    char curl_message[CURL_ERROR_SIZE];
    curl_socket_t fd;
    char *protocol;

    Buffer in, message;

    /* After a partial write, TLS must be offered the same bytes at the same address again. So new frames are
     * queued in `out` while `sending` stays untouched. */
    Buffer out, sending;

    size_t sent;
};

void websocket_free(WebSocket *socket) {
    if (!socket)
        return;

    curl_easy_cleanup(socket->easy);
    curl_slist_free_all(socket->connect_to);
    http_client_unref(socket->client);
    buffer_done(&socket->in);
    buffer_done(&socket->message);
    buffer_done(&socket->out);
    buffer_done(&socket->sending);
    free(socket->protocol);
    free(socket);
}

const char *websocket_protocol(const WebSocket *socket) {
    return socket->protocol;
}

int websocket_fd(const WebSocket *socket) {
    return socket->fd;
}

bool websocket_has_backlog(const WebSocket *socket) {
    return socket->out.size > 0 || socket->sending.size > 0;
}

static void queue_frame(WebSocket *socket, Opcode opcode, const void *data, size_t size) {
    uint8_t head[2] = {BIT_FINAL | opcode, BIT_MASKED}, mask[4];
    unsigned length_size = 0; /* bytes of extended payload length */

    if (size > UINT16_MAX) {
        head[1] |= LENGTH_64;
        length_size = 8;
    } else if (size >= LENGTH_16) {
        head[1] |= LENGTH_16;
        length_size = 2;
    } else
        head[1] |= size;

    buffer_append(&socket->out, head, sizeof(head));
    for (unsigned i = length_size; i > 0; i--)
        buffer_append(&socket->out, &(uint8_t){(uint8_t) ((uint64_t) size >> (8 * (i - 1)))}, 1);

    random_bytes(mask, sizeof(mask));
    buffer_append(&socket->out, mask, sizeof(mask));
    buffer_append(&socket->out, data, size);

    uint8_t *payload = (uint8_t *) socket->out.data + socket->out.size - size;
    for (size_t i = 0; i < size; i++)
        payload[i] ^= mask[i % sizeof(mask)];
}

void websocket_send(WebSocket *socket, const void *data, size_t size) {
    queue_frame(socket, OPCODE_BINARY, data, size);
}

void websocket_ping(WebSocket *socket) {
    queue_frame(socket, OPCODE_PING, "", 0);
}

/* Errors are ignored here. Reading fails too, and only after delivering any message in which the server
 * explains why. */
static void flush(WebSocket *socket) {
    while (websocket_has_backlog(socket)) {
        size_t size = 0;

        if (socket->sending.size == 0)
            socket->sending = TAKE_STRUCT(socket->out);

        CURLcode code = curl_easy_send(socket->easy, socket->sending.data + socket->sent,
                                       socket->sending.size - socket->sent, &size);
        if (code != CURLE_OK)
            return;

        socket->sent += size;
        if (socket->sent == socket->sending.size) {
            buffer_done(&socket->sending);
            socket->sent = 0;
        }
    }
}

/* Returns 1 if data arrived, 0 if there is none yet, and -ECONNRESET if the connection has ended. */
static int receive(WebSocket *socket) {
    char data[16384];
    size_t size = 0;

    CURLcode code = curl_easy_recv(socket->easy, data, sizeof(data), &size);
    if (code == CURLE_AGAIN)
        return 0;
    if (code != CURLE_OK || size == 0)
        return -ECONNRESET;

    buffer_append(&socket->in, data, size);
    return 1;
}

static int take_frame(WebSocket *socket, unsigned first, const char *payload, size_t size,
                      WebSocketMessage on_message, void *userdata) {
    switch (first & 0x0f) {
    case OPCODE_CLOSE:
        return -ECONNRESET;
    case OPCODE_PING:
        queue_frame(socket, OPCODE_PONG, payload, size);
        return 0;
    case OPCODE_PONG:
        return 0;
    default:
        buffer_append(&socket->message, payload, size);
        if (!(first & BIT_FINAL))
            return 0;

        _cleanup_buffer_ Buffer message = TAKE_STRUCT(socket->message);
        return on_message(strempty(message.data), message.size, userdata);
    }
}

static size_t frame_header_size(uint8_t length_byte) {
    if (length_byte == LENGTH_64)
        return 10;
    if (length_byte == LENGTH_16)
        return 4;
    return 2;
}

static int take_frames(WebSocket *socket, WebSocketMessage on_message, void *userdata) {
    while (socket->in.size >= 2) {
        const uint8_t *head = (const uint8_t *) socket->in.data;
        size_t start = frame_header_size(head[1]);
        uint64_t size = start == 2 ? head[1] : 0;

        if (head[1] & BIT_MASKED)
            return -EBADMSG;
        if (socket->in.size < start)
            break;
        for (size_t i = 2; i < start; i++)
            size = size << 8 | head[i];
        if (size > MESSAGE_SIZE_MAX - socket->message.size)
            return -EMSGSIZE;
        if (socket->in.size < start + size)
            break;

        int r = take_frame(socket, head[0], socket->in.data + start, size, on_message, userdata);
        buffer_consume(&socket->in, start + size);
        if (r != 0)
            return r;
    }
    return 0;
}

int websocket_pump(WebSocket *socket, WebSocketMessage on_message, void *userdata) {
    for (;;) {
        flush(socket);

        int r = take_frames(socket, on_message, userdata);
        if (r != 0)
            return r;
        r = receive(socket);
        if (r <= 0)
            return r;
    }
}

static int dial(WebSocket *socket, const HttpRequestOptions *options, Error *error) {
    CURL *easy = socket->easy = alloc_check(curl_easy_init());

    if (options->connect_to) {
        _cleanup_free_ char *rule = xasprintf("::%s", options->connect_to);

        socket->connect_to = alloc_check(curl_slist_append(NULL, rule));
        curl_easy_setopt(easy, CURLOPT_CONNECT_TO, socket->connect_to);
    }
    curl_easy_setopt(easy, CURLOPT_URL, options->url);
    curl_easy_setopt(easy, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(easy, CURLOPT_HTTPPROXYTUNNEL, 1L);
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long) CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long) (options->connect_timeout / USEC_PER_MSEC));
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, socket->curl_message);

    int r = http_client_configure(socket->client, easy);
    if (r < 0)
        return r;

    CURLcode code = curl_easy_perform(easy) ?: curl_easy_getinfo(easy, CURLINFO_ACTIVESOCKET, &socket->fd);
    if (code != CURLE_OK)
        return error_set(error, -EHOSTUNREACH, "%s",
                         socket->curl_message[0] ? socket->curl_message : curl_easy_strerror(code));
    return 0;
}

static int queue_request(WebSocket *socket, const HttpRequestOptions *options, const char *protocols,
                         Error *error) {
    const char *host = strstr(options->url, "://") + strlen("://"), *path = strchrnul(host, '/');
    bool has_host = false;
    uint8_t nonce[16];

    random_bytes(nonce, sizeof(nonce));
    _cleanup_free_ char *key = base64_encode(nonce, sizeof(nonce));
    buffer_printf(
        &socket->out,
        "GET %s HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
        "Sec-WebSocket-Key: %s\r\nSec-WebSocket-Protocol: %s\r\n",
        path, key, protocols);

    STRV_FOREACH (header, options->headers) {
        if (strpbrk(*header, "\r\n"))
            return error_set(error, -EINVAL, "a header holds a line break");
        has_host = has_host || text_skip_prefix(*header, "Host:");
        buffer_printf(&socket->out, "%s\r\n", *header);
    }
    if (!has_host)
        buffer_printf(&socket->out, "Host: %.*s\r\n", (int) (path - host), host);
    buffer_puts(&socket->out, "\r\n");
    return 0;
}

static char *find_header(const char *head, const char *name) {
    _cleanup_free_ char *start = xasprintf("\r\n%s:", name);
    const char *value = strcasestr(head, start);

    if (!value)
        return NULL;
    value += strlen(start);
    value += strspn(value, " \t");
    return xstrndup(value, strcspn(value, "\r"));
}

/* Returns the HTTP status once enough of the response has arrived, and 0 until then. `last` means that no
 * more data will come. */
static int take_handshake_response(WebSocket *socket, bool last, char **ret_body) {
    const char *text = strempty(socket->in.data), *end = strstr(text, "\r\n\r\n");
    uint64_t length = UINT64_MAX;

    if (!end || !text_skip_prefix(text, "HTTP/"))
        return 0;

    const char *body = end + strlen("\r\n\r\n");
    _cleanup_free_ char *head = xstrndup(text, (size_t) (end - text));
    _cleanup_free_ char *announced = find_header(head, "Content-Length");
    int status = (int) strtol(strchrnul(head, ' '), NULL, 10);

    if (status == STATUS_SWITCHING) {
        socket->protocol = find_header(head, "Sec-WebSocket-Protocol");
        buffer_consume(&socket->in, (size_t) (body - text));
        return status;
    }

    (void) text_to_u64(announced, &length);
    if (status <= 0 || (!last && strlen(body) < length && !text_has_suffix(body, "0\r\n\r\n")))
        return 0;
    *ret_body = xstrdup(body);
    return status;
}

static int perform_handshake(WebSocket *socket, char **ret_body, Error *error) {
    usec_t deadline = clock_monotonic() + HANDSHAKE_TIMEOUT;

    for (;;) {
        flush(socket);

        int r = receive(socket);
        bool last = r < 0 || clock_monotonic() >= deadline || socket->in.size > HANDSHAKE_SIZE_MAX;
        int status = take_handshake_response(socket, last, ret_body);
        if (status > 0)
            return status;
        if (last)
            return error_set(error, -EIO, "no response to the WebSocket handshake");

        struct pollfd ready = {socket->fd, POLLIN | (websocket_has_backlog(socket) ? POLLOUT : 0)};
        if (r == 0)
            poll(&ready, 1, 1000);
    }
}

int websocket_open(HttpClient *client, const HttpRequestOptions *options, const char *protocols,
                   WebSocket **ret, char **ret_body, Error *error) {
    _cleanup_(websocket_freep) WebSocket *socket = new0(WebSocket, 1);

    socket->client = http_client_ref(client);
    int r = dial(socket, options, error);
    if (r < 0)
        return r;
    r = queue_request(socket, options, protocols, error);
    if (r < 0)
        return r;

    r = perform_handshake(socket, ret_body, error);
    if (r == STATUS_SWITCHING)
        *ret = TAKE_PTR(socket);
    return r;
}
