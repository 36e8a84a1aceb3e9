/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The ports for health checks, metrics and webhooks, where the options ask for them. */

#include "cmd/mysqlopd/daemon.h"

/* The daemon must outlive them, and its manager too, unless http_endpoints_drop_manager() comes first. */
int http_endpoints_new(Daemon *daemon, HttpEndpoints **ret, Error *error);
void http_endpoints_free(HttpEndpoints *endpoints);
DEFINE_CLEANUP(HttpEndpoints *, http_endpoints_free)

void http_endpoints_use_manager(HttpEndpoints *endpoints);
void http_endpoints_drop_manager(HttpEndpoints *endpoints);
