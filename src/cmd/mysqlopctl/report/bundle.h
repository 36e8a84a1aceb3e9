/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The file that `report` writes: a gzipped tar archive of one folder, which only its owner can read. */

#include "lib/base/error.h"

typedef struct Bundle Bundle;

/* Creates the file, which must not exist. */
int bundle_new(const char *path, const char *folder, Bundle **ret, Error *error);

/* Deletes the file unless bundle_finish() has succeeded. */
void bundle_free(Bundle *bundle);
DEFINE_CLEANUP(Bundle *, bundle_free)

/* The name is relative to the folder. A failure is kept for bundle_finish(). */
void bundle_add(Bundle *bundle, const char *name, const char *text);
int bundle_finish(Bundle *bundle, Error *error);
