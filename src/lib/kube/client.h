/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The client for the Kubernetes API, on an sd-event loop.
 *
 * Describe an operation in a KubeCall (call.h), and start it with kube_request_new(). The client limits how
 * many requests are in flight, fetches the pages of a list, and retries when the server throttles it. It also
 * follows its credentials as they rotate (connection.h), and can move to another API server
 * (server-choice.h). Informers, Event recorders and Leases are all built
 * on it. */

#include "lib/base/clock.h"
#include "lib/kube/call.h"
#include "lib/kube/resource.h"

typedef struct KubeClient KubeClient;

/* Everything is copied. */
typedef struct KubeClientOptions {
    const char *kubeconfig; /* NULL tries $KUBECONFIG, then the pod's service account, then ~/.kube/config */
    const char *context;    /* NULL is the current one */
    const char *field_manager; /* the program's name, which also goes into User-Agent */
    unsigned requests_max;     /* in flight at once, not counting urgent ones and watches; 0 is 8 */
    bool interactive;          /* an exec plugin may use the terminal */

    void (*on_moved)(void *userdata); /* optional; the client has moved to another server */
    void *userdata;
} KubeClientOptions;

/* Reads the configuration, and does not connect yet. Returns -ENOENT if there is no configuration. Free all
 * requests, informers, recorders and leases before their client, and never free the client from one of their
 * callbacks. */
int kube_client_new(sd_event *event, const KubeClientOptions *options, KubeClient **ret, Error *error);
void kube_client_free(KubeClient *client);
DEFINE_CLEANUP(KubeClient *, kube_client_free)

sd_event *kube_client_event(const KubeClient *client);

/* The client's address and credentials, for requests that are not JSON calls: pod logs and exec. */
struct KubeConnection *kube_client_connection(const KubeClient *client);

/* Both strings are valid until the event loop next runs. The namespace is that of the kubeconfig's context or
 * of the pod, and otherwise "default". */
const char *kube_client_server(const KubeClient *client);
const char *kube_client_namespace(const KubeClient *client);

/* Names the cluster's API servers, each as ADDRESS:PORT, so that the client can move to another when its own
 * fails. Watches then end as if the server had ended them, reads are sent again, and other writes than those
 * with `repeat` fail with -ECONNRESET. */
void kube_client_set_servers(KubeClient *client, char *const *addresses);

/* Valid only during the callback. Take a reference to keep the object. */
typedef struct KubeResponse {
    /* 0 for success. For an HTTP error: -EINVAL (400, 422), -EACCES (401), -EPERM (403), -ENOENT (404),
     * -EEXIST (409 AlreadyExists), -ESTALE (any other 409), -EIDRM (410), -EBUSY (429) or -EREMOTEIO (the
     * rest).
     *
     * Otherwise -ENOKEY (no credentials), -EBADMSG (not an API server's response), or the result of an
     * HttpResponse. After one of these, a write may or may not have taken effect. */
    int result;
    int code;            /* the HTTP status; 0 if none arrived */
    const char *reason;  /* from the Status object, such as "NotFound"; never NULL */
    const char *message; /* for a person; never NULL */
    Json *object;        /* the response body; on failure the Status object, or NULL */
} KubeResponse;

/* Callbacks run from the event loop, never from inside kube_request_new(). They may free this request or any
 * other, and may start new requests. */
typedef void (*KubeDone)(KubeRequest *request, const KubeResponse *response, void *userdata);

/* Starts a request. A 429, or a 5xx with Retry-After, is retried until the timeout, and a 401 is retried once
 * with fresh credentials. Every other outcome goes to on_done, which is called once, after all other
 * callbacks.
 *
 * The caller owns the request and must free it, even after on_done. Freeing a running request cancels it, and
 * no callback follows. */
KubeRequest *kube_request_new(KubeClient *client, const KubeCall *call, KubeDone on_done,
                              void *userdata) _returns_nonnull_;
void kube_request_free(KubeRequest *request);
DEFINE_CLEANUP(KubeRequest *, kube_request_free)

/* Makes a call and runs the event loop until it is done. This is for command-line tools, and must not be used
 * inside a callback. Returns the response's result, and on success a new reference to its object. ret may be
 * NULL. */
int kube_client_call(KubeClient *client, const KubeCall *call, Json **ret, Error *error);
