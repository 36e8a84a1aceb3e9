/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The certificates in the data of Secret <name>-internal: a CA of the cluster's own, and one certificate that
 * all members share. The CA is renewed with the key and the name that it had, so old and new certificates
 * verify each other, and members and clients may change over in any order. */

#include "lib/runtime/plan.h"

/* Long, since the databases must not depend on a daemon being there to renew them. */
#define CERTIFICATE_LIFETIME (20 * 365 * USEC_PER_DAY)

/* Makes the CA and the members' certificate. */
int certificates_generate(Json *cluster, Json *data, Error *error);

/* Renews what has less than a third of its life left or has the wrong names. The domain is the DNS domain
 * that an agent has reported, or NULL. */
int certificates_renew(Json *cluster, const char *domain, usec_t now, Json *data, Error *error);

/* Copies the certificate of spec.tls.secretName into the data, or takes it out. A certificate that cannot be
 * used sets the trouble, and the last good one stays. Returns whether spec.tls.secretName is set. */
bool certificates_follow_user(const Observation *seen, Json *data, Plan *plan, Trouble *trouble);

/* Whether the members can go from the old data to the current one without losing their connections. */
bool certificates_continue(Json *old, Json *current);
