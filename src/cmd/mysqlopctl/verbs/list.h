/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* `list`: a table of the resources of one kind. */

#include "cmd/mysqlopctl/options.h"

extern const Verb list_verb;
