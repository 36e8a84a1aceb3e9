/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Waiting for a backup or a restore (client/job.h). The job continues if the user stops waiting. */

#include "cmd/mysqlopctl/transport/transport.h"
#include "cmd/mysqlopctl/wait.h"

/* Gives the job's view once the job has succeeded. If it fails, returns -EIO with the job's message. */
int job_await(Transport *transport, Wait *wait, const char *kind, const char *name, Json **ret, Error *error);
