/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "cmd/mysqlopctl/options.h"

extern const Verb report_verb;
