/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* `mysqlopctl import`: loads a dump into a cluster's primary in such a way that it replicates.
 *
 * A dump cannot simply be piped into the mysql client. mysqldump turns the binlog off and sets gtid_purged,
 * which root may not do here and which would leave the replicas without the data. The import is a pipeline:
 *
 *   dump-file.h  splits the file into statements
 *   convert.h    keeps, rewrites or drops each statement, with the help of dialect.h and definers.h
 *   import.c     feeds the result to the mysql client in the primary's pod, and reports */

#include "cmd/mysqlopctl/options.h"

extern const Verb import_verb;
