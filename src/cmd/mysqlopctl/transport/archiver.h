/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Queries a cluster's backup store, by running a verb of mysqlop-backup in the archiver's pod, which has the
 * store's volume or credentials. That needs the caller's own right to exec into pods, so the transport must
 * be an API transport. */

#include "cmd/mysqlopctl/transport/transport.h"

/* Called for each line that the verb prints, parsed as JSON. The callback only borrows the JSON, and can end
 * the run by returning an error. */
typedef int (*ArchiverLine)(Json *json, void *userdata, Error *error);

/* The arguments are those of mysqlop-backup. Fails with -EHOSTDOWN if the cluster has no running archiver. */
int archiver_exec(Transport *transport, const char *cluster, const char *const *arguments,
                  ArchiverLine on_line, void *userdata, Error *error);
