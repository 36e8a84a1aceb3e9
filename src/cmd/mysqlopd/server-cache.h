/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Keeps the API servers' EndpointSlice in systemd's $CACHE_DIRECTORY, so that a daemon that starts while its
 * configured server is down can move to another. Without that variable nothing is kept.
 *
 * The file is only a hint. It is ignored if it is damaged or was written for another configured server, and
 * each server in it still has to prove itself with its certificate (lib/kube/connection.h). */

#include "lib/kube/client.h"

/* Returns a new reference, or NULL. */
Json *server_cache_load(const KubeClient *client);

void server_cache_store(const KubeClient *client, Json *endpoints);
