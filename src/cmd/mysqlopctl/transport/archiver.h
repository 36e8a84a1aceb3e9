/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Asks a cluster's store, by running a verb of mysqlop-backup in the archiver's pod. That takes the caller's
 * own right to exec there, so the transport must be a direct one. */

#include "cmd/mysqlopctl/transport/transport.h"

/* Gets each JSON document that the verb prints on a line, which stays the caller's. */
typedef int (*ArchiverLine)(Json *json, void *userdata, Error *error);

/* -EHOSTDOWN if no archiver runs. */
int archiver_exec(Transport *transport, const char *cluster, const char *const *arguments,
                  ArchiverLine on_line, void *userdata, Error *error);
