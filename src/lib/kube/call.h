/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A KubeCall describes one operation on the Kubernetes API: a verb, an object or a collection, and a body.
 * This module translates a call into HTTP, and an HTTP failure into an errno. It does no I/O: client.h runs
 * the calls. */

#include "lib/base/clock.h"
#include "lib/kube/resource.h"

#define KUBE_TIMEOUT_DEFAULT (30 * USEC_PER_SEC)

typedef struct KubeRequest KubeRequest;

typedef enum KubeVerb {
    KUBE_GET,
    KUBE_LIST, /* fetches all pages, and returns one list whose items have apiVersion and kind */
    KUBE_CREATE,
    KUBE_UPDATE,
    KUBE_MERGE_PATCH, /* a metadata.resourceVersion in the body makes it a compare-and-swap */
    KUBE_JSON_PATCH,  /* a failed "test" operation gives -EINVAL */
    KUBE_APPLY,       /* forced server-side apply; creates the object unless the body has metadata.uid */
    KUBE_DELETE,
    KUBE_WATCH,    /* for informers */
    KUBE_DISCOVER, /* lists the resources of the API group and version; needs no RBAC */
} KubeVerb;

/* The item is valid only during the callback, unless the callback takes a reference. As with KubeDone, the
 * callback may free the request. */
typedef void (*KubeItem)(KubeRequest *request, Json *item, void *userdata);

/* kube_request_new() copies everything, including the body. The exception is the resource, which must outlive
 * the request. */
typedef struct KubeCall {
    KubeVerb verb;
    const KubeResource *resource;
    const char *namespace; /* NULL for all namespaces, or for a cluster-scoped kind */
    const char *name;      /* ignored by list and watch, and by create unless it has a subresource */
    const char *subresource;

    /* For a delete, the body holds further DeleteOptions such as gracePeriodSeconds. By default,
     * dependents are deleted in the background. */
    Json *body;

    const char *label_selector;   /* list, watch */
    const char *field_selector;   /* list, watch */
    unsigned page_size;           /* list; 0 is 100 */
    const char *uid;              /* delete: only this object */
    const char *resource_version; /* delete: only this version; watch: where to start */
    const char *field_manager;    /* writes; NULL is the client's */

    bool urgent; /* bypasses the client's queue, so other requests never delay it */

    /* For a read or a compare-and-swap that a failover waits for. While there is no answer, copies are sent
     * twice a second, and the first answer counts. etcd silently drops what it is asked while it changes its
     * leader, and a shorter timeout would defeat a server that is merely slow. A copy may be refused for a
     * conflict with the original, so a write that fails may still have taken effect. */
    bool repeat;

    /* For the request, or for each page of a list, including retries. It counts from when the request leaves
     * the queue. 0 is 30 s. */
    usec_t timeout;

    /* If this is set, a list passes each item here as its page arrives, and the final response has no items.
     * A watch passes each event here. */
    KubeItem on_item;

    /* Called when the server has accepted a watch. The server is asked to end the watch after `timeout`, and
     * the client gives up 5 s later. */
    void (*on_open)(KubeRequest *request, void *userdata);
} KubeCall;

/* A call in the form of an HTTP request. */
typedef struct KubeEncodedCall {
    const char *method;
    const char *content_type;
    char *path; /* with the query */
    char *body;
} KubeEncodedCall;

/* field_manager is used if the call has none of its own. Returns -EINVAL if a write has no body, or if a name
 * is empty or could change the meaning of the path. */
int kube_call_encode(const KubeCall *call, const char *field_manager, KubeEncodedCall *ret, Error *error);
void kube_encoded_call_done(KubeEncodedCall *encoded);

/* Returns the negative errno for a failure with this HTTP status, as KubeResponse lists them. `status` is the
 * Status object from the response, or NULL. */
int kube_result_from_status(int code, Json *status);
