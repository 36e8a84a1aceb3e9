/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* For import/import.c, whose descriptor is in verb-table.c. */

#include "cmd/mysqlopctl/options.h"

int verb_import(const Options *options, Error *error);
