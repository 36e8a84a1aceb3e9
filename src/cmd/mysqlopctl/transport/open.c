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

/* Gives the new transport to the caller, with -n in place of its default namespace. */
static int hand_over(Transport *transport, const Options *options, Transport **ret) {
    if (options->namespace)
        text_replace(&transport->namespace, options->namespace);
    *ret = transport;
    return 0;
}

int transport_open_api(const Options *options, Transport **ret, Error *error) {
    Transport *transport = NULL;

    int r = api_transport_new(options, request_timeout(options), &transport, error);
    if (r < 0)
        return r;

    return hand_over(transport, options, ret);
}

int transport_open(const Options *options, Transport **ret, Error *error) {
    Transport *transport = NULL;

    /* A user who types `kubectl mysqlop` means the cluster of kubectl's current context. */
    if (options->kubeconfig || options->context || program_is_plugin())
        return transport_open_api(options, ret, error);

    /* If a daemon is on the bus but does not answer, that is an error. Falling back to the kubeconfig could
     * act on a different Kubernetes cluster. */
    int r = bus_transport_new(request_timeout(options), &transport, error);
    if (r >= 0)
        return hand_over(transport, options, ret);
    if (r != -ESRCH)
        return r;

    r = transport_open_api(options, ret, error);
    if (r < 0)
        return error_wrap(error, r,
                          "mysqlopd is not running on this host, and Kubernetes cannot be reached directly");
    return 0;
}
