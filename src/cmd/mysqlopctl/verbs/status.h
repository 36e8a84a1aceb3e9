/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* `status`, the default verb: the state of the daemon, and of one resource or of everything that runs pods.
 * It first fetches a report, which is what -o json prints, and then renders that. The exit status tells
 * whether all is healthy. */

#include "cmd/mysqlopctl/options.h"

extern const Verb status_verb;
