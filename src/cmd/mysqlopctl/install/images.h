/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Which images a site needs. A census is an object from each image's name to an array of who needs it. */

#include "cmd/mysqlopctl/transport/link.h"

/* Our own image, and that of a cluster which names no version. */
Json *census_new(const Options *options);

/* Adds those of the resources that exist, in one namespace or with NULL in all. */
int census_take(Json *census, Link *link, const char *namespace, Error *error);
