/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* `logs`: the logs of a resource's pods as one log. It first reads what every pod has logged so far and
 * merges that by time. With --follow it then prints new lines as they arrive. It always uses the API server
 * with the caller's own rights, since the daemon does not serve logs. */

#include "cmd/mysqlopctl/options.h"

extern const Verb logs_verb;
