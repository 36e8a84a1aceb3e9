/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Lists the files in a folder that MySQL Shell has written, with util.dumpInstance(), dumpSchemas() or
 * dumpTables(). JSON files describe the dump, each database and each table, so a missing file is noticed. */

#include "cmd/mysqlopctl/import/folder/folder.h"

bool shell_is_folder(const DumpFolder *folder);

/* Fills in the parts. Unless `partial` is set, it refuses a dump that MySQL Shell has not finished. */
int shell_list(DumpFolder *folder, bool partial, Error *error);
