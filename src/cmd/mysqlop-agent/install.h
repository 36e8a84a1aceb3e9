/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "lib/base/error.h"

/* Copies the agent with its loader and libraries to where a stock MySQL or Redis container can run them. */
int install_tree(const char *from, const char *to, Error *error);
