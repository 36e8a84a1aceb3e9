/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The two Secrets that spec.source names, which belong to the user. Together with the spec they make the
 * Upstream that a standby's agents are sent. No message here quotes any of their contents. */

#include "api/mysql/source.h"
#include "lib/runtime/plan.h"

/* The desired state has to fit AGENT_MESSAGE_MAX, with the bundle of a cloud provider's CAs in it. */
#define SOURCE_CA_MAX ((size_t) 256 * 1024)

/* Either Secret is NULL if it does not exist. */
int source_secrets_parse(const SourceSpec *spec, Json *credentials, Json *ca, Upstream *ret, Error *error);

/* For a pass. Looks both Secrets up, which keeps them in the cache, and sets the trouble if spec.source or a
 * Secret cannot be used. Does nothing for a cluster without spec.source. */
void source_secrets_check(const Observation *seen, Plan *plan, Trouble *trouble);

/* A new array that differs after any change of either Secret, and says nothing about their contents. */
Json *source_secrets_versions(const Observation *seen, const SourceSpec *spec, Plan *plan);
