/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* `doctor`: checks whether this host and its Kubernetes cluster can run mysqlop, and says how to fix what is
 * wrong. It changes nothing. Each check adds one or more findings, and the array of findings is what -o json
 * prints. Except for the check of the daemon, all use the caller's own kubeconfig. */

#include "cmd/mysqlopctl/options.h"

extern const Verb doctor_verb;
