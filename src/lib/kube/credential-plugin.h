/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Runs a kubeconfig's `exec` credential plugin once, without blocking the event loop. Such a plugin, for
 * example a cloud provider's login helper, prints an ExecCredential on its standard output. It inherits our
 * standard error, so that it can prompt the user. */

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

/* Called once, from the event loop, with either a credential or an error message. The callback may take the
 * credential's contents with TAKE_STRUCT(), and may free the KubePlugin. */
typedef void (*KubePluginDone)(KubeCredential *credential, const char *message, void *userdata);

/* `settings` is the "exec" object of a kubeconfig's user. Check it before starting the plugin with it. With
 * `interactive`, the plugin may read from the terminal. */
int kube_plugin_check_settings(Json *settings, Error *error);
int kube_plugin_new(sd_event *event, Json *settings, bool interactive, KubePluginDone on_done, void *userdata,
                    KubePlugin **ret, Error *error);

/* Kills the plugin if it is still running. No callback follows. */
void kube_plugin_free(KubePlugin *plugin);
DEFINE_CLEANUP(KubePlugin *, kube_plugin_free)
