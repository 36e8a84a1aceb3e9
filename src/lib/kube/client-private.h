/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What client.c, which keeps the credentials, shares with request.c, which keeps the queue. */

#include <sys/queue.h>

#include "lib/kube/client.h"
#include "lib/kube/config.h"
#include "lib/kube/credential-plugin.h"
#include "lib/net/http-client.h"

TAILQ_HEAD(KubeRequestList, KubeRequest);

struct KubeClient {
    sd_event *event;
    char *field_manager;
    bool interactive;

    KubeSource source;
    KubeConfig *config;
    usec_t reload_at;
    char *reload_error;

    KubePlugin *plugin;
    KubeCredential credential; /* the plugin's */
    usec_t credential_until;   /* on the real-time clock, which goes on while the machine sleeps */
    usec_t plugin_due_at;      /* when the plugin should, and may, run again */
    char *plugin_error;

    HttpClient *http;    /* made on demand */
    unsigned generation; /* rises whenever the credentials are retried_unauthorized */

    unsigned slots;                 /* free ones */
    struct KubeRequestList queued;  /* for a slot */
    struct KubeRequestList running; /* all others that are not done */
};

/* Returns 1 if the client can send, and 0 if kube_requests_resume() will say when to ask again. */
int kube_client_prepare(KubeClient *client, Error *error);

/* Where a request for one path goes, and with which credentials. */
typedef struct KubeTarget {
    char *url;
    char *connect_to;
    char **headers;
} KubeTarget;

KubeTarget kube_client_target(const KubeClient *client, const char *path);
void kube_target_done(KubeTarget *target);

/* The result points into the target. */
HttpRequestOptions kube_target_complete(const KubeTarget *target, const HttpRequestOptions *options);

/* Completes the options, whose URL is only a path, with the server and the credentials. */
HttpRequest *kube_client_send(KubeClient *client, const HttpRequestOptions *options);

/* The server has refused the credentials of this generation. */
void kube_client_invalidate_credentials(KubeClient *client, unsigned generation);

/* Makes later requests dial anew. Where one connection has hung, its idle neighbours would hang too. */
void kube_client_disconnect(KubeClient *client);

void kube_requests_resume(KubeClient *client);
