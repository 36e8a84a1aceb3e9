/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Requests to the Kubernetes API, on an sd-event loop. The client follows its credentials as they rotate:
 * it reads its files again every few seconds while it is in use, and after a 401. */

#include "lib/base/clock.h"
#include "lib/kube/call.h"
#include "lib/kube/resource.h"

typedef struct KubeClient KubeClient;

/* Everything is copied. */
typedef struct KubeClientOptions {
    const char *kubeconfig; /* NULL tries $KUBECONFIG, then the pod's service account, then ~/.kube/config */
    const char *context;    /* NULL is the current one */
    const char *field_manager; /* the program's name, which also goes into User-Agent */
    unsigned requests_max;     /* in flight, apart from urgent ones and watches; 0 is 8 */
    bool interactive;          /* an exec plugin may use the terminal */
} KubeClientOptions;

/* Reads the configuration, and does not connect yet. -ENOENT if there is none. Requests, informers,
 * recorders and leases must be freed before their client, and the client not from a callback of theirs. */
int kube_client_new(sd_event *event, const KubeClientOptions *options, KubeClient **ret, Error *error);
void kube_client_free(KubeClient *client);
DEFINE_CLEANUP(KubeClient *, kube_client_free)

sd_event *kube_client_event(const KubeClient *client);

/* The client's address and credentials, for requests that are not JSON calls: pod logs and exec. */
struct KubeConnection *kube_client_connection(const KubeClient *client);

/* Both are valid until the loop next runs. The namespace is the context's or the pod's, else "default". */
const char *kube_client_server(const KubeClient *client);
const char *kube_client_namespace(const KubeClient *client);

/* Valid only during the callback. Take a reference to keep the object. */
typedef struct KubeResponse {
    /* 0 for success. By code: -EINVAL (400, 422), -EACCES (401), -EPERM (403), -ENOENT (404), -EEXIST (409
     * AlreadyExists), -ESTALE (any other 409), -EIDRM (410), -EBUSY (429), -EREMOTEIO (the rest). Without
     * one: -ENOKEY (no credentials), -EBADMSG, or an HttpResponse's result, and then a write may or may not
     * have been made. */
    int result;
    int code;            /* the HTTP status; 0 if none arrived */
    const char *reason;  /* the Status's, such as "NotFound"; never NULL */
    const char *message; /* for a person; never NULL */
    Json *object;        /* what the server answered, which on failure is its Status or absent */
} KubeResponse;

/* Callbacks run from the loop, never from kube_request_new(). They may free this or any other request, and
 * start new ones. */
typedef void (*KubeDone)(KubeRequest *request, const KubeResponse *response, void *userdata);

/* A 429, or a 5xx with Retry-After, is tried again while the time lasts, and a 401 once with fresh
 * credentials. Every other failure goes to on_done, which is called once, and last. The caller owns the
 * request, also after on_done. Freeing it cancels it, and no callback follows. */
KubeRequest *kube_request_new(KubeClient *client, const KubeCall *call, KubeDone on_done,
                              void *userdata) _returns_nonnull_;
void kube_request_free(KubeRequest *request);
DEFINE_CLEANUP(KubeRequest *, kube_request_free)

/* Runs the loop until the answer is there, so it is for command-line tools, outside any callback. Returns
 * the response's result. ret may be NULL. */
int kube_client_call(KubeClient *client, const KubeCall *call, Json **ret, Error *error);
