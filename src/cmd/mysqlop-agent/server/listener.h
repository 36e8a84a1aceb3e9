/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The agent's two HTTP ports, and the routing of their requests.
 *
 * The control port takes mutual TLS. There the daemon links to the member, and sends its desired state and
 * the desired accounts. Other members and backup pods may only read the record there. The probe port takes
 * plain HTTP, and answers the kubelet's liveness and readiness probes. */

#include "cmd/mysqlop-agent/accounts/login-cache.h"
#include "cmd/mysqlop-agent/accounts/reconciler.h"
#include "cmd/mysqlop-agent/server/daemon-links.h"
#include "cmd/mysqlop-agent/tls-files.h"
#include "protocol/desired-state.h"

typedef struct Listener Listener;

/* The listener keeps these pointers. */
typedef struct ListenerOptions {
    Notifier notifier; /* called when a desired state has arrived */

    /* Who takes over the requests that have a stream for an answer. */
    DaemonLinks *links;
    AccountReconciler *accounts;

    LoginCache *logins;

    /* What a GET of the desired state is answered from. */
    const Member *member;
    const DesiredState *instructions;
} ListenerOptions;

int listener_new(sd_event *event, const ListenerOptions *options, const TlsFiles *tls, Listener **ret,
                 Error *error);
void listener_free(Listener *listener);

/* For new connections to the control port. */
int listener_set_certificates(Listener *listener, const TlsFiles *tls, Error *error);

/* What the readiness probe is told from now on. */
void listener_set_ready(Listener *listener, bool ready);

/* Returns true once for each desired state that a daemon has sent, and hands it over in *ret. */
bool listener_collect(Listener *listener, DesiredState *ret);
