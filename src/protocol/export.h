/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* How mysqlopctl gets a dump out of the pod of an Export operation.
 *
 * The pod runs the verb `export` of mysqlop-backup (backup.h), which recovers the data on scratch space and
 * then waits. mysqlopctl runs a second verb there by exec, so only who may exec in the pod sees the data, or
 * learns which tables there are:
 *
 *   dump --json --database NAME [--table NAME]...
 *
 * That waits until the data has been recovered, and writes the dump to standard output. Its standard error
 * has a line of JSON with "level" and "message" for each note, and ends with one of the level "error" if it
 * fails. If `export` fails, the container ends and takes `dump` with it, and the operation has the reason. */

/* A dump's first line starts with the first text, and the second is its last line. Both are as in a dump of
 * mysqldump's, so whatever recognises one of those that is cut short recognises these too. */
#define EXPORT_DUMP_HEADER "-- MySQL dump by mysqlop "
#define EXPORT_DUMP_TRAILER "-- Dump completed\n"

/* `export` ends once no dump has written anything for this long. The variable sets another duration. */
#define EXPORT_IDLE_DEFAULT "15m"
#define EXPORT_ENV_IDLE "MYSQLOP_EXPORT_IDLE"
