/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A WebSocket client (RFC 6455), which `mysqlopctl` needs for pods/exec. It does not use the event loop: the
 * caller polls websocket_fd() and calls websocket_pump().
 *
 * libcurl makes the connection, with the TLS identity and the proxy of an HttpClient. The framing is our own,
 * because the libcurl of stable distributions has no WebSocket support. */

#include "lib/net/http-client.h"

typedef struct WebSocket WebSocket;

/* Connects and performs the handshake, which blocks. Of the options it uses only url, connect_to, headers and
 * connect_timeout. Returns the HTTP status, or a negative errno. With status 101 it sets *ret. With any other
 * status it sets *ret_body to the raw response body, which the caller frees. */
int websocket_open(HttpClient *client, const HttpRequestOptions *options, const char *protocols,
                   WebSocket **ret, char **ret_body, Error *error);
void websocket_free(WebSocket *socket);
DEFINE_CLEANUP(WebSocket *, websocket_free)

/* Returns the subprotocol that the server has chosen, or NULL. */
const char *websocket_protocol(const WebSocket *socket);

/* Both only queue a frame, which websocket_pump() sends. */
void websocket_send(WebSocket *socket, const void *data, size_t size);
void websocket_ping(WebSocket *socket);

/* Poll the descriptor for input, and also for output while there is a backlog of unsent frames. */
int websocket_fd(const WebSocket *socket);
bool websocket_has_backlog(const WebSocket *socket);

/* Receives one whole message. A non-zero result stops websocket_pump(), which then returns that result. */
typedef int (*WebSocketMessage)(const char *data, size_t size, void *userdata);

/* Sends and receives as much as possible without waiting. Returns -ECONNRESET once the connection has
 * ended. */
int websocket_pump(WebSocket *socket, WebSocketMessage on_message, void *userdata);
