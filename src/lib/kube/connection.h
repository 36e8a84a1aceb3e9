/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* How to reach the API server, and with which credentials.
 *
 * Credentials rotate under a running program: the kubelet rewrites a service account's token, and a
 * credential plugin's tokens expire. A KubeConnection therefore reads its configuration again every few
 * seconds while it is in use, runs the plugin when that is due, and replaces its HttpClient when the TLS
 * settings change. It stands for any number of TCP connections, and knows nothing of queues, retries or JSON,
 * which are KubeClient's job.
 *
 * Each KubeClient owns one. To make a request, call kube_connection_prepare(), and if that returns 1, send
 * the request before returning to the event loop. */

#include "lib/net/http-client.h"
#include "lib/net/url.h"
#include "lib/net/websocket.h"

typedef struct KubeConnection KubeConnection;

/* Everything is copied. */
typedef struct KubeConnectionOptions {
    const char *kubeconfig; /* as for kube_source_find() */
    const char *context;
    const char *program; /* the name in the User-Agent header */
    bool interactive;    /* a credential plugin may use the terminal */

    /* The credential plugin has ended or was cancelled, so whoever got 0 from kube_connection_prepare()
     * should ask again. This may run from inside that function, so it should only schedule the next try. */
    void (*on_ready)(void *userdata);
    void *userdata;
} KubeConnectionOptions;

/* Reads the configuration, and does not connect yet. Returns -ENOENT if there is no configuration. */
int kube_connection_new(sd_event *event, const KubeConnectionOptions *options, KubeConnection **ret,
                        Error *error);
void kube_connection_free(KubeConnection *connection);
DEFINE_CLEANUP(KubeConnection *, kube_connection_free)

/* Both strings are valid until the next kube_connection_prepare(). The server is the one in use. */
const char *kube_connection_server(const KubeConnection *connection);
const char *kube_connection_namespace(const KubeConnection *connection);

/* Brings the credentials up to date. Returns 1 if a request can be sent, 0 if the credential plugin is still
 * running, and -ENOKEY if the plugin has failed. */
int kube_connection_prepare(KubeConnection *connection, Error *error);

/* For command-line tools, outside any callback: runs the event loop until kube_connection_prepare() returns
 * something other than 0, and returns that. It asks again after each event, and at least once per interval.
 */
int kube_connection_prepare_blocking(KubeConnection *connection, usec_t interval, Error *error);

/* http_request_new() and websocket_open(), with the server's address and the credentials filled in. The URL
 * in the options is only a path with its query. */
HttpRequest *kube_connection_send(KubeConnection *connection, const HttpRequestOptions *options);
int kube_connection_open_websocket(KubeConnection *connection, const char *path, const char *protocols,
                                   WebSocket **ret, char **ret_body, Error *error);

/* A detour is the ADDRESS:PORT of another API server of the same cluster, which requests use in place of the
 * configured one, their home. It is reached through the same proxy, and must have a certificate from the same
 * CA for the kubeconfig's tls-server-name, or else for kubernetes.default.svc. The address itself would prove
 * less, since that CA may also sign the kubelets' certificates.
 *
 * No detour is allowed unless the configuration names a CA and verifies its server, nor if the server's URL
 * has a path, which means a gateway with credentials of its own. A reload that changes the server or its
 * verification ends a detour. */
bool kube_connection_may_detour(const KubeConnection *connection);
const Url *kube_connection_home(const KubeConnection *connection);
const char *kube_connection_detour(const KubeConnection *connection); /* NULL at home */
void kube_connection_set_detour(KubeConnection *connection, const char *address);

/* As kube_connection_send(), but to this address, or home for NULL. A detour must be allowed. */
HttpRequest *kube_connection_send_to(KubeConnection *connection, const char *address,
                                     const HttpRequestOptions *options);

/* Note the generation when sending a request, and pass it back if the server responds with 401. The next
 * kube_connection_prepare() then fetches fresh credentials. The generation rises with each invalidation and
 * each new credential from the plugin, and an old one is ignored, so that many 401s cause only one refresh.
 */
unsigned kube_connection_generation(const KubeConnection *connection);
void kube_connection_invalidate_credentials(KubeConnection *connection, unsigned generation);

/* Makes later requests open new TCP connections. Running requests keep theirs. Call it after a timeout: when
 * one connection has hung, the idle ones to the same server are likely to hang too. */
void kube_connection_disconnect(KubeConnection *connection);
