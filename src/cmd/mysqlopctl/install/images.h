/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Which images a site needs. A images is an object from each image's name to an array of who needs it. */

#include "cmd/mysqlopctl/transport/transport.h"

/* Our own image, and that of a cluster which names no version. */
Json *image_list_new(const Options *options);

/* Adds those of the resources that exist, in one namespace or with NULL in all. */
int image_list_add_resources(Json *images, Transport *transport, const char *namespace, Error *error);
