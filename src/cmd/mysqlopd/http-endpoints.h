/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The daemon's HTTP ports: for health checks, for metrics, and for the admission webhooks. Each is open only
 * if the options give it an address. The metrics port serves the health checks too.
 *
 * The ports stay open while a reload replaces the controller manager. Two things here use the manager's API
 * client, and so are told when it changes: the review of scrapers' tokens, and the issuer of the webhooks'
 * certificates. */

#include "cmd/mysqlopd/status.h"

typedef struct HttpEndpoints HttpEndpoints;

/* The status must outlive the endpoints. */
int http_endpoints_new(sd_event *event, const DaemonStatus *status, HttpEndpoints **ret, Error *error);
void http_endpoints_free(HttpEndpoints *endpoints);
DEFINE_CLEANUP(HttpEndpoints *, http_endpoints_free)

/* Call the first when the status has a new manager, and the second before that manager is freed. */
void http_endpoints_use_manager(HttpEndpoints *endpoints);
void http_endpoints_drop_manager(HttpEndpoints *endpoints);
