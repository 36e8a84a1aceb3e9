/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The ports for health checks, metrics and webhooks, where the options ask for them. */

#include "cmd/mysqlopd/daemon.h"

/* The daemon must outlive them, and its engine too, unless endpoints_drop_engine() comes first. */
int endpoints_new(Daemon *daemon, Endpoints **ret, Error *error);
void endpoints_free(Endpoints *endpoints);
DEFINE_CLEANUP(Endpoints *, endpoints_free)

void endpoints_take_engine(Endpoints *endpoints);
void endpoints_drop_engine(Endpoints *endpoints);
