/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Where the API server is and who we are, as the files say at one moment. */

#include "lib/base/json.h"
#include "lib/net/url.h"

#define KUBE_SERVICE_ACCOUNT_DIRECTORY "/var/run/secrets/kubernetes.io/serviceaccount"

/* Where a configuration comes from: kubeconfig files, or else a pod's service account. */
typedef struct KubeSource {
    char **paths;
    char *context; /* NULL is the current one */
    char *service_account;
} KubeSource;

/* Chooses as KubeClientOptions describes. Both arguments may be NULL. */
int kube_source_find(const char *kubeconfig, const char *context, KubeSource *ret, Error *error);
void kube_source_done(KubeSource *source);

/* What is not set is NULL. Files have been read, and certificates and keys are PEM. */
typedef struct KubeConfig {
    char *context;
    char *namespace;

    char *server;
    Url url;
    char *tls_server_name;
    char *proxy;
    char *ca;
    bool insecure;

    char *certificate;
    char *key;
    char *authorization;  /* a whole header */
    char **impersonation; /* whole headers */
    Json *exec;           /* the kubeconfig's, checked, with "cluster" added if the plugin asks for that */
} KubeConfig;

int kube_config_load(const KubeSource *source, KubeConfig **ret, Error *error);
void kube_config_free(KubeConfig *config);
DEFINE_CLEANUP(KubeConfig *, kube_config_free)
