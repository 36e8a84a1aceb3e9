/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Lists the files in a folder that mydumper has written. The name of each says what it holds, and starts with
 * its database, or with a word such as mydumper_0 if that name would not do for a file. */

#include "cmd/mysqlopctl/import/folder/folder.h"

/* Whether the folder is one of mydumper's, finished or not. */
bool mydumper_is_folder(const DumpFolder *folder);

/* Fills in the parts. Unless `partial` is set, it refuses a dump that mydumper has not finished. */
int mydumper_list(DumpFolder *folder, bool partial, Error *error);
