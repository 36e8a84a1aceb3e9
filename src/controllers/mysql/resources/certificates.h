/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The certificates in the data of Secret <name>-internal. The CA is renewed with the key and the name that it
 * had, so old and new certificates vouch for each other, and members and clients may change over in any
 * order.
 */

#include "lib/runtime/plan.h"

/* Makes the CA and the members' certificate. */
int certificates_generate(Json *cluster, Json *data, Error *error);

/* Renews what has less than a third of its life left or has the wrong names. The domain is the one that an
 * agent has reported, or NULL. */
int certificates_renew(Json *cluster, const char *domain, usec_t now, Json *data, Error *error);

/* Copies in the certificate of spec.tls.secretName, or takes it out. One that is of no use is a trouble, and
 * leaves the last good one. Returns whether spec.tls.secretName is set. */
bool certificates_follow_user(const Observation *seen, Json *data, Plan *plan, Trouble *trouble);

/* Whether the members can go from the one to the other without a break. */
bool certificates_continue(Json *old, Json *current);
