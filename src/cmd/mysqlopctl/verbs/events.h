/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* `events`: the Kubernetes Events of a resource and of its pods. */

#include "cmd/mysqlopctl/options.h"

extern const Verb events_verb;
