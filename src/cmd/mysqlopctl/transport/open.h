/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Chooses and opens a transport, as the command line asks. */

#include "cmd/mysqlopctl/transport/transport.h"

/* Uses the daemon on this host's D-Bus if there is one, and otherwise the API server. With --kubeconfig or
 * --context, or as a plugin of kubectl, it goes straight to the API server. */
int transport_open(const Options *options, Transport **ret, Error *error);

/* Uses the API server with the caller's own rights, even if there is a daemon. */
int transport_open_api(const Options *options, Transport **ret, Error *error);
