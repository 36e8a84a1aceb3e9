/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/transport/admin-kubeconfig.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/kube/config.h"

/* Where k3s, k0s, RKE2, MicroK8s, MicroShift and kubeadm leave the administrator's kubeconfig. */
static const char *const admin_paths[] = {
    "/etc/rancher/k3s/k3s.yaml",
    "/var/lib/k0s/pki/admin.conf",
    "/etc/rancher/rke2/rke2.yaml",
    "/var/snap/microk8s/current/credentials/client.config",
    "/var/lib/microshift/resources/kubeadmin/kubeconfig",
    "/etc/kubernetes/admin.conf",
};

char *admin_kubeconfig_find(const Options *options) {
    _cleanup_(kube_source_done) KubeSource source = {};
    const char *root = option_value(options, "root");

    if (options->kubeconfig || !isempty(getenv("KUBECONFIG")))
        return NULL;
    if (!root && kube_source_find(NULL, options->context, &source, NULL) >= 0)
        return NULL;

    ARRAY_FOREACH (known, admin_paths, ELEMENTSOF(admin_paths)) {
        _cleanup_free_ char *path = xasprintf("%s%s", strempty(root), *known);

        if (access(path, R_OK) == 0)
            return TAKE_PTR(path);
    }
    return NULL;
}
