/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Works out from a resource's view what is wrong with the resource, and which command the user should run
 * next. The view may be of any kind. The caller frees the results. */

#include "lib/base/json.h"

/* The most important cause of the trouble; NULL for a healthy resource. */
char *advice_cause(Json *view);

/* The command that helps most; NULL if there is nothing to do. */
char *advice_command(Json *view);

/* "mysqlopctl VERB NAME -n NAMESPACE" for this resource. */
char *advice_own_command(Json *view, const char *verb);
