/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* From the view of a cluster, or of another resource, to what is wrong with it and the command to run next.
 * Results belong to the caller. */

#include "lib/base/json.h"

/* The one cause that matters most; NULL for a healthy cluster. */
char *advice_cause(Json *cluster);

/* NULL where there is nothing to do. */
char *advice_command(Json *cluster);

/* "mysqlopctl VERB NAME", with the cluster's namespace. */
char *advice_own_command(Json *cluster, const char *verb);
