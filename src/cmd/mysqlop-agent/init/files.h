/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Reads the keys of spec.init's ConfigMap and Secret, which are mounted as files. */

#include "lib/base/error.h"
#include "mysql/client/script.h"

typedef struct InitFile {
    char *key;
    char *text;
    Script script; /* at the start of the text; copy it to read the statements */
} InitFile;

typedef struct InitFiles {
    InitFile *items; /* in the order of their keys, byte by byte */
    size_t count;
} InitFiles;

/* `directory` is AGENT_INIT_DIR, except in tests. Returns -EINVAL for what the user has to put right: a
 * source that is missing or empty, a key that both have, or a file that is not SQL text. */
int init_files_read(const char *directory, InitFiles *ret, Error *error);
void init_files_done(InitFiles *files);
