/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The controllers that the daemon is built with. Each has the name that the row of its kind in api/kind.c
 * gives. */

#include "lib/runtime/runtime.h"

/* Returns the controllers that have one of these names, or all of them if `names` is NULL. The array ends in
 * NULL, and the caller frees it. Fails with -EINVAL for an unknown name. */
int controllers_choose(char *const *names, const Controller ***ret, Error *error);
