/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The logic of the mutating and the validating admission webhook. What they do for each kind is in the
 * kind's row of api/kind.c. Nothing here does I/O.
 *
 * The webhooks only give early feedback on what a CRD's schema cannot check. They may be absent or
 * unreachable, so each controller checks its spec again, with the same parser and hence the same message. */

#include "lib/base/json.h"

/* Each takes an AdmissionReview of admission.k8s.io/v1, and returns a new one with the response. It returns
 * NULL if the input is not such a review. */
Json *admission_default(Json *review);
Json *admission_validate(Json *review);
