/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The verb "inspect": reports the MySQL version of the data on a member's volume, without starting mysqld.
 *
 * InnoDB writes the server's version into the first page of mysql.ibd, the data dictionary, when it creates
 * or upgrades a data directory. mysqld itself goes by that number when it decides whether to upgrade. */

#include "cmd/mysqlop-backup/verbs/verb.h"

int backup_verb_inspect(const VerbRequest *request, Json **ret, Error *error);
