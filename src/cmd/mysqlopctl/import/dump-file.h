/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Reads a file of mysqldump's or mariadb-dump's, plain or gzipped, one whole statement at a time. It splits
 * as the mysql client does, and never holds more than one. */

#include <zlib.h>

#include "lib/base/buffer.h"
#include "lib/base/error.h"

typedef struct Statement {
    Buffer text; /* without its delimiter; for a DELIMITER line, the new one */
    uint64_t line;
    bool sets_delimiter;
} Statement;

typedef struct DumpFile {
    gzFile file;
    char *delimiter;
    char *database;  /* that the latest header names, or NULL */
    bool unfinished; /* a header has had no "Dump completed" yet */

    /* For the caller to set while sql_mode has NO_BACKSLASH_ESCAPES. */
    bool plain_backslash;

    Buffer ahead, line;
    size_t ahead_position, position;
    uint64_t line_number;
    bool crlf;
    char quote;
    bool in_comment;
} DumpFile;

/* Reads from a copy of the descriptor. */
int dump_file_open(int fd, DumpFile *ret, Error *error);
void dump_file_done(DumpFile *dump);

/* Replaces what the statement held, and returns 0 at the end. A file that ends within one is -EBADMSG. */
int dump_file_next(DumpFile *dump, Statement *statement, Error *error);
void statement_done(Statement *statement);

/* How many bytes of the file it has used. */
uint64_t dump_file_offset(const DumpFile *dump);
