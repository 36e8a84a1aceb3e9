/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Lets an installation pull the stock images from a registry of its own, by OLM's RELATED_IMAGE_*
 * convention. */

/* For mysql:8.4, returns the value of the environment variable RELATED_IMAGE_MYSQL_8_4, and likewise for any
 * other short name with a tag. Returns the name itself if there is no such variable.
 *
 * Use the result only as a container's image. A pod's spec hash must be computed from the original name, so
 * that a daemon with other variables restarts nothing. */
const char *mirror_image(const char *name);
