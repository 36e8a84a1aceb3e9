/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* How calls and their failures look in HTTP. No I/O. */

#include "lib/base/clock.h"
#include "lib/kube/resource.h"

#define KUBE_TIMEOUT_DEFAULT (30 * USEC_PER_SEC)

typedef struct KubeRequest KubeRequest;

typedef enum KubeVerb {
    KUBE_GET,
    KUBE_LIST, /* follows the pages, and answers with one list whose items have apiVersion and kind */
    KUBE_CREATE,
    KUBE_UPDATE,
    KUBE_MERGE_PATCH, /* a metadata.resourceVersion in the body makes it a compare-and-swap */
    KUBE_JSON_PATCH,  /* a "test" that fails is -EINVAL */
    KUBE_APPLY,       /* forced; creates a missing object, unless the body has metadata.uid */
    KUBE_DELETE,
    KUBE_WATCH,    /* for informers */
    KUBE_DISCOVER, /* the resources that its group and version have; this needs no rights */
} KubeVerb;

typedef void (*KubeItem)(KubeRequest *request, Json *item, void *userdata);

/* Everything is copied, the body too, but for the resource, which must outlive the request. */
typedef struct KubeCall {
    KubeVerb verb;
    const KubeResource *resource;
    const char *namespace; /* NULL for all of them, or for a kind that has none */
    const char *name;      /* ignored by list and watch, and by create unless it has a subresource */
    const char *subresource;
    Json *
        body; /* for delete, more DeleteOptions such as gracePeriodSeconds; dependents go in the background */

    const char *label_selector;   /* list, watch */
    const char *field_selector;   /* list, watch */
    unsigned page_size;           /* list; 0 is 100 */
    const char *uid;              /* delete: only this object */
    const char *resource_version; /* delete: only this version; watch: where to start */
    const char *field_manager;    /* writes; NULL is the client's */

    bool urgent;    /* does not wait for its turn, and so is never held up by other requests */
    usec_t timeout; /* for the request or for each page, with its retries, from its turn on; 0 is 30 s */

    /* A list with on_item hands its items over as they come, and keeps none. A watch gives its events. */
    KubeItem on_item;

    /* The server has accepted a watch. It is asked to end it after timeout, and is given 5 s more. */
    void (*on_open)(KubeRequest *request, void *userdata);
} KubeCall;

typedef struct KubeEncodedCall {
    const char *method;
    const char *content_type;
    char *path; /* with the query */
    char *body;
} KubeEncodedCall;

int kube_call_encode(const KubeCall *call, const char *field_manager, KubeEncodedCall *ret, Error *error);
void kube_encoded_call_done(KubeEncodedCall *encoded);

/* The KubeResponse result for a failure with this HTTP status and, if there is one, this Status. */
int kube_result_from_status(int code, Json *status);
