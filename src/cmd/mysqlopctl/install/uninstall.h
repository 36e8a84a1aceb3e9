/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* `uninstall`: removes what `install` has added. It refuses while resources of mysqlop's kinds exist, because
 * Kubernetes would delete them together with their CRDs. */

#include "cmd/mysqlopctl/options.h"

extern const Verb uninstall_verb;
