/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* `show`: a resource's view flattened into Name=value lines, in the manner of `systemctl show`. */

#include "cmd/mysqlopctl/options.h"

extern const Verb show_verb;
