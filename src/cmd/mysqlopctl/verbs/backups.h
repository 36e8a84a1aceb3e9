/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* `backups`: a cluster's backups, and the periods to which it can be restored.
 *
 * The report has two sources. The catalog of the backup store, read through the archiver's pod, is the
 * authority on what can be restored. The MySQLBackup objects add the backups that are running or have failed.
 * They are the only source if the caller may not exec into the archiver's pod, or if the cluster has been
 * deleted. */

#include "cmd/mysqlopctl/options.h"

extern const Verb backups_verb;
