/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The objects that a WebApp becomes. Each function returns a new reference. */

#include "api/apps/webapp.h"

/* The Secret that a MySQLUser writes. The name belongs to the caller. */
char *webapp_secret_name(const WebAppSpec *spec);

/* Changes with the variables that the Secret gives, and tells nothing to those who cannot read it. */
Json *webapp_connection_digest(Json *secret);

/* The digest, which may be NULL, stays the caller's. */
Json *webapp_deployment(const WebAppSpec *spec, unsigned replicas, Json *connection_digest);
Json *webapp_service(const WebAppSpec *spec);
Json *webapp_ingress(const WebAppSpec *spec);
Json *webapp_autoscaler(const WebAppSpec *spec);
