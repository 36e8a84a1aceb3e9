/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The controllers that the daemon is built with. */

#include "lib/runtime/runtime.h"

/* Those that have one of the names, or all for none. The array ends in NULL, and belongs to the caller. */
int controllers_choose(char *const *names, const Controller ***ret, Error *error);
