/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Following a backup or a restore, which goes on if the person stops waiting. */

#include "cmd/mysqlopctl/verbs/verbs.h"
#include "cmd/mysqlopctl/wait.h"

/* Gives the view of the job once it has succeeded. One that has failed is -EIO, with its message. */
int job_await(Transport *transport, Wait *wait, const char *kind, const char *name, Json **ret, Error *error);
