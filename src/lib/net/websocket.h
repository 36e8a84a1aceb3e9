/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A WebSocket client for command-line tools, off the event loop. libcurl makes the connection, with the
 * identity and the proxy of an HttpClient. The framing is ours, since the libcurl of stable distributions has
 * none. */

#include "lib/net/http-client.h"

typedef struct WebSocket WebSocket;

/* Blocks. It reads the options' url, connect_to, headers and connect_timeout. Returns the HTTP status: with
 * 101 there is a socket, and with any other ret_body has the body as it came. */
int websocket_open(HttpClient *client, const HttpRequestOptions *options, const char *protocols,
                   WebSocket **ret, char **ret_body, Error *error);
void websocket_free(WebSocket *socket);
DEFINE_CLEANUP(WebSocket *, websocket_free)

/* The one that the server has chosen. */
const char *websocket_protocol(const WebSocket *socket);

/* Both only queue. */
void websocket_send(WebSocket *socket, const void *data, size_t size);
void websocket_ping(WebSocket *socket);

/* Poll it for input, and for output while there is a backlog. */
int websocket_fd(const WebSocket *socket);
bool websocket_has_backlog(const WebSocket *socket);

/* Anything but 0 ends websocket_pump(), which returns it. */
typedef int (*WebSocketMessage)(const char *data, size_t size, void *userdata);

/* Sends and receives what it can without waiting. -ECONNRESET once the connection has ended. */
int websocket_pump(WebSocket *socket, WebSocketMessage on_message, void *userdata);
