/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Every target is linked with support.c and mutate.c. No target opens a file or a connection that its input
 * names, or starts a program. */

#include "lib/base/json.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* support.c replaces file_read() by one that knows only two files: FUZZ_FILE, with the data from the last
 * fuzz_set_file(), and FUZZ_TOKEN_FILE. */
#define FUZZ_FILE "/fuzz/input"
#define FUZZ_TOKEN_FILE "/fuzz/token"
void fuzz_set_file(const void *data, size_t size);

/* A file in memory, open at its start. */
int fuzz_memory_file(const void *data, size_t size);

/* The input up to its first NUL, and the input as JSON or else NULL. Both belong to the caller. */
char *fuzz_text(const uint8_t *data, size_t size);
Json *fuzz_json(const uint8_t *data, size_t size);

/* Asserts that a failure has left a message, clears the error, and returns whether r is a success. */
bool fuzz_accepted(int r, Error *error);
