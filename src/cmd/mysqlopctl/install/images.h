/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* `images`: the container images that the nodes need, for those who must import them by hand because the
 * nodes cannot pull. `doctor` checks the same list against the nodes.
 *
 * An image list is a JSON object that maps each image's name to an array of those that need the image. */

#include "cmd/mysqlopctl/transport/transport.h"

extern const Verb images_verb;

/* A new list with mysqlop's own image, and the MySQL image of a cluster that names no version. */
Json *image_list_new(const Options *options);

/* Adds the images of the resources that exist in the namespace, or in all if that is NULL. */
int image_list_add_resources(Json *images, Transport *transport, const char *namespace, Error *error);
