/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/transport/open.h"

#include "cmd/mysqlopctl/options.h"
#include "cmd/mysqlopctl/transport/api.h"
#include "cmd/mysqlopctl/transport/bus.h"
#include "lib/base/text.h"

#define REQUEST_TIMEOUT_USEC (20 * USEC_PER_SEC)

static usec_t request_timeout(const Options *options) {
    return MIN(options->timeout, REQUEST_TIMEOUT_USEC);
}

static int hand_over(Transport *transport, const Options *options, Transport **ret) {
    if (options->namespace)
        text_replace(&transport->namespace, options->namespace);
    *ret = transport;
    return 0;
}

int transport_open_api(const Options *options, Transport **ret, Error *error) {
    Transport *transport = NULL;

    int r = api_transport_new(options, request_timeout(options), &transport, error);
    return r < 0 ? r : hand_over(transport, options, ret);
}

int transport_open(const Options *options, Transport **ret, Error *error) {
    Transport *transport = NULL;

    /* Whoever types kubectl means the cluster of kubectl's context. */
    if (options->kubeconfig || options->context || program_is_plugin())
        return transport_open_api(options, ret, error);

    /* A daemon that is there but does not answer is an error: the kubeconfig may lead to another cluster. */
    int r = bus_transport_new(request_timeout(options), &transport, error);
    if (r != -ESRCH)
        return r < 0 ? r : hand_over(transport, options, ret);

    r = transport_open_api(options, ret, error);
    if (r < 0)
        return error_wrap(error, r,
                          "mysqlopd is not running on this host, and Kubernetes cannot be asked instead");
    return 0;
}
