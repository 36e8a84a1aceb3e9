/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* References to container images: [HOST[:PORT]/]PATH[:TAG][@DIGEST]. */

#include "lib/base/error.h"

/* Checks the syntax only, and asks no registry. -EINVAL for a reference that a container runtime would
 * refuse. */
int image_check(const char *reference, Error *error);
