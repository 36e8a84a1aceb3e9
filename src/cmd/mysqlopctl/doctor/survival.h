/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The checks of `doctor` about what the loss of a node would do: to the site, and to each cluster and its
 * clients. */

#include "cmd/mysqlopctl/doctor/finding.h"

int check_site(Doctor *doctor, Error *error);
int check_clusters(Doctor *doctor, Error *error);
