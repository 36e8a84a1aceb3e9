/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the admission webhooks answer. Each takes an AdmissionReview v1 and returns a new one, or NULL if that
 * is not what it was given. Nothing here does I/O. */

#include "lib/base/json.h"

Json *admission_default(Json *review);
Json *admission_validate(Json *review);
