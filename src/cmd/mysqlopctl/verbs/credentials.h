/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* `credentials`: how to connect to a cluster, with the password. The Secrets are read with the caller's own
 * rights, and never through the daemon. */

#include "cmd/mysqlopctl/options.h"

extern const Verb credentials_verb;
