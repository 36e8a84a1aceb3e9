/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* One run of a kubeconfig's credential plugin, on the loop. Its standard error is ours. */

#include "lib/base/clock.h"
#include "lib/base/json.h"

typedef struct KubePlugin KubePlugin;

/* A token, a certificate with its key, or both. */
typedef struct KubeCredential {
    char *token;
    char *certificate;
    char *key;
    usec_t expiry; /* on the real-time clock; USEC_INFINITY for none */
} KubeCredential;

void kube_credential_done(KubeCredential *credential);

/* Gets a credential, whose contents it may take, or else a message. It may free the run. */
typedef void (*KubePluginDone)(KubeCredential *credential, const char *message, void *userdata);

/* settings is a kubeconfig's "exec". */
int kube_plugin_check_settings(Json *settings, Error *error);
int kube_plugin_new(sd_event *event, Json *settings, bool interactive, KubePluginDone on_done, void *userdata,
                    KubePlugin **ret, Error *error);

/* Kills a plugin that still runs. */
void kube_plugin_free(KubePlugin *plugin);
DEFINE_CLEANUP(KubePlugin *, kube_plugin_free)
