/* SPDX-License-Identifier: Apache-2.0 */
/* Reads the input as a kubeconfig. No client is made from it, so nothing is dialled and no plugin runs, and
 * the files that it names are those of support.c. */

#include "fuzz.h"
#include "lib/base/text.h"
#include "lib/kube/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const KubeSource source = {.paths = (char **) STRV(FUZZ_FILE)};
    _cleanup_(kube_config_freep) KubeConfig *config = NULL;
    _cleanup_error_ Error error = {};

    fuzz_set_file(data, size);
    if (!fuzz_accepted(kube_config_load(&source, &config, &error), &error))
        return 0;

    assert(config->url.host && config->namespace && !(config->ca && config->insecure));
    assert(config->url.tls || !(config->authorization || config->key || config->exec));
    assert(!config->exec || !(config->authorization || config->key));
    assert(!strpbrk(strempty(config->authorization), "\r\n"));
    STRV_FOREACH (header, config->impersonation)
        assert(!strpbrk(*header, "\r\n"));
    return 0;
}
