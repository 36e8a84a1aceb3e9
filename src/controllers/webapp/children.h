/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Builds the children of a WebApp. Each function returns a new reference. */

#include "api/apps/webapp.h"

/* The name of the Secret in which the MySQLUser of spec.database publishes its connection details. The caller
 * frees the name. */
char *webapp_secret_name(const WebAppSpec *spec);

/* A digest of the values that the pods take from that Secret. As an annotation of the pod template, it rolls
 * the pods when a value changes. It reveals nothing to those who cannot read the Secret. */
Json *webapp_connection_digest(Json *secret);

/* The digest may be NULL, and the caller keeps its reference. */
Json *webapp_deployment(const WebAppSpec *spec, unsigned replicas, Json *connection_digest);
Json *webapp_service(const WebAppSpec *spec);
Json *webapp_ingress(const WebAppSpec *spec);
Json *webapp_autoscaler(const WebAppSpec *spec);
