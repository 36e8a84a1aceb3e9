/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* `mysqlopctl import`: loads a dump into a cluster's primary in such a way that it replicates.
 *
 * A dump cannot simply be piped into the mysql client. mysqldump turns the binlog off and sets gtid_purged,
 * which root may not do here and which would leave the replicas without the data. The import is a pipeline:
 *
 *   folder/      lists the files of a dump that is a folder
 *   dump-file.h  splits a file into statements
 *   convert.h    keeps, rewrites or drops each statement, and collects the dump's accounts (accounts/)
 *   client.h     feeds the result to the mysql client in the primary's pod
 *   finish.h     creates the accounts, and settles the scheduled events
 *   report.h     lists what was changed or left out */

#include "cmd/mysqlopctl/options.h"

extern const Verb import_verb;
