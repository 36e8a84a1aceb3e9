/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Pure functions on the EndpointSlices of a Service that has a selector: where they lead, and what
 * Kubernetes' controller manager would put into them.
 *
 * Only what decides where a new connection goes is compared: the ready addresses, and the ports. So slices
 * that the controller manager has brought up to date never count as wrong, whatever its version adds to them.
 *
 * Each function takes all the slices and pods that carry the cluster's label, as arrays, and picks those of
 * the Service itself. */

#include "lib/base/json.h"
#include "topology/ordinal.h"

/* What the ready endpoints of a Service are. */
typedef struct Targets {
    MemberSet members;
    bool stale; /* the endpoint of a member or a router has an address that its pod does not have */
    bool routers;
} Targets;

Targets endpoints_targets(const char *cluster, Json *service, Json *slices, Json *pods);

/* Returns a new merge patch for one slice, whose name and resourceVersion it has in its metadata, or NULL if
 * the slices are right. Once that patch is applied, there may be one for another slice. The nodes give the
 * endpoints' zones, and may be NULL. */
Json *endpoints_correction(Json *service, Json *slices, Json *pods, Json *nodes);

/* The API server refuses a loopback address in a slice. No kubelet gives one to a pod, but somebody who
 * stands in for the kubelet may. The address may be NULL. */
bool endpoints_refuse_address(const char *address);
