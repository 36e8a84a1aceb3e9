/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* References to container images: [HOST[:PORT]/]PATH[:TAG][@DIGEST]. */

#include "lib/base/error.h"

/* -EINVAL for what a container runtime would not parse. It asks no registry. */
int image_check(const char *reference, Error *error);
