/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The API server's address and our credentials, as the kubeconfig files or the pod's service account give
 * them at one moment. KubeConnection loads this again and again, to follow rotated credentials. */

#include "lib/base/json.h"
#include "lib/net/url.h"

#define KUBE_SERVICE_ACCOUNT_DIRECTORY "/var/run/secrets/kubernetes.io/serviceaccount"

/* Where a configuration comes from: kubeconfig files, or else a pod's service account. */
typedef struct KubeSource {
    char **paths;
    char *context; /* NULL is the current one */
    char *service_account;
} KubeSource;

/* Uses the named kubeconfig. Without one it tries $KUBECONFIG, then the pod's service account, then
 * ~/.kube/config, and returns -ENOENT if there is none of these. Naming a context rules out the service
 * account. kubeconfig and context may be NULL. */
int kube_source_find(const char *kubeconfig, const char *context, KubeSource *ret, Error *error);
void kube_source_done(KubeSource *source);

/* A member that is not set is NULL. Files that the kubeconfig refers to have been read, so certificates and
 * keys are PEM text. */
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
    char *authorization;  /* the complete Authorization header line */
    char **impersonation; /* complete Impersonate-* header lines */
    Json *exec;           /* the credential plugin's validated settings, plus "cluster" if it asks for that */
} KubeConfig;

int kube_config_load(const KubeSource *source, KubeConfig **ret, Error *error);
void kube_config_free(KubeConfig *config);
DEFINE_CLEANUP(KubeConfig *, kube_config_free)
