/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* `install`: applies the built-in manifests (manifests.h). For a daemon on this host it then writes the
 * daemon's kubeconfig, and with --in-cluster it applies a Deployment instead. Every question to the user is
 * asked before the first object is applied. Running it again upgrades an installation. */

#include "cmd/mysqlopctl/options.h"

extern const Verb install_verb;
