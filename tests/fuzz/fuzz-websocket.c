/* SPDX-License-Identifier: Apache-2.0 */
/* Takes the input for all that a server sends on a WebSocket, in place of libcurl's connection. The messages
 * must not depend on the pieces in which it arrives. */

#include "fuzz.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"
#include "lib/net/http-client.h"
#include "lib/net/websocket.h"

CURLcode __wrap_curl_easy_perform(CURL *easy);
__typeof__(curl_easy_recv) __wrap_curl_easy_recv;
__typeof__(curl_easy_send) __wrap_curl_easy_send;
__typeof__(http_client_configure) __wrap_http_client_configure;

static const uint8_t *unread;
static size_t unread_size, piece_size;

int __wrap_http_client_configure(HttpClient *client, CURL *easy) {
    return 0;
}

CURLcode __wrap_curl_easy_perform(CURL *easy) {
    return CURLE_OK;
}

CURLcode __wrap_curl_easy_recv(CURL *easy, void *data, size_t size, size_t *ret_size) {
    *ret_size = MIN(MIN(size, piece_size), unread_size);
    memcpy(data, unread, *ret_size);
    unread += *ret_size;
    unread_size -= *ret_size;
    return CURLE_OK;
}

CURLcode __wrap_curl_easy_send(CURL *easy, const void *data, size_t size, size_t *ret_size) {
    *ret_size = size;
    return CURLE_OK;
}

static int on_message(const char *data, size_t size, void *userdata) {
    buffer_printf(userdata, "%zu:", size);
    buffer_append(userdata, data, size);
    return 0;
}

static Buffer converse(HttpClient *client, const uint8_t *data, size_t size, size_t piece) {
    const HttpRequestOptions options = {.url = "http://server.invalid/exec"};
    _cleanup_(websocket_freep) WebSocket *socket = NULL;
    _cleanup_error_ Error error = {};
    _cleanup_free_ char *body = NULL;
    Buffer heard = {};

    unread = data;
    unread_size = size;
    piece_size = piece;
    buffer_puts(&heard, "");

    int status = websocket_open(client, &options, "v5.channel.k8s.io", &socket, &body, &error);
    if (fuzz_accepted(status, &error))
        assert(status == 101 ? socket && !body : body && !socket);
    if (socket) {
        int r = websocket_pump(socket, on_message, &heard);

        buffer_printf(&heard, "%d", r);
    }
    return heard;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static HttpClient *client;
    static sd_event *event;

    if (!client &&
        (sd_event_new(&event) < 0 || http_client_new(event, &(HttpClientOptions){}, &client, NULL) < 0))
        abort();

    _cleanup_buffer_ Buffer whole = converse(client, data, size, SIZE_MAX);
    _cleanup_buffer_ Buffer pieces = converse(client, data, size, 1 + size / 16);
    assert(whole.size == pieces.size && memcmp(whole.data, pieces.data, whole.size) == 0);
    return 0;
}
