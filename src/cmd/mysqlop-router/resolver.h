/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Looks up all addresses of one name, on a thread of its own. */

#include "lib/base/worker.h"

typedef struct Resolver Resolver;

/* The group's notifier is called after each lookup. */
int resolver_new(WorkerGroup *workers, const char *name, Resolver **ret);
void resolver_free(Resolver *resolver);

/* Starts a lookup, unless one is under way or has started within the interval. */
void resolver_refresh(Resolver *resolver, usec_t interval);

/* What the last lookup found, or NULL if it failed. */
char *const *resolver_addresses(const Resolver *resolver);
