/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The transport that talks to the Kubernetes API server with the caller's own kubeconfig. It builds views and
 * requests with the functions of src/client, as the daemon does for its D-Bus clients. Verbs that need more
 * than views (logs, exec, Secrets, installation) use this transport even if a daemon runs. */

#include "cmd/mysqlopctl/transport/transport.h"

/* For open.c. -ENOKEY if there is no kubeconfig. */
int api_transport_new(const Options *options, usec_t timeout, Transport **ret, Error *error);

/* The transport's client, borrowed. This and api_transport_call() must only be given an API transport, such
 * as transport_open_api() returns. */
KubeClient *api_transport_client(Transport *transport);

/* Makes any request, and waits for the answer. ret may be NULL. Listing or creating a kind that is not
 * installed fails with -EOPNOTSUPP. */
int api_transport_call(Transport *transport, KubeCall request, Json **ret, Error *error);
