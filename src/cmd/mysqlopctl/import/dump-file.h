/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Reads a file of SQL, plain or compressed, one whole statement at a time, so that a
 * dump of any size can be imported from a pipe.
 *
 * It splits the text as the mysql client does: at the delimiter, wherever that stands outside a string, a
 * quoted name or a comment, and it obeys DELIMITER lines. Comments between statements are dropped, after a
 * look at those in which the dump names its database and marks its own start and end. */

#include "cmd/mysqlopctl/import/decompressor.h"
#include "lib/base/buffer.h"
#include "lib/base/error.h"
#include "mysql/client/scanner.h"

typedef struct Statement {
    Buffer text;         /* without its delimiter; for a DELIMITER line, the new delimiter */
    uint64_t line;       /* the number of the line in which it starts */
    bool sets_delimiter; /* it is a DELIMITER line, and not SQL */
} Statement;

typedef struct DumpFile {
    /* For the caller to read. */
    char *delimiter;
    char *database;  /* named by the latest header comment, or NULL */
    bool unfinished; /* there has been a header comment, and no "Dump completed" since */
    bool exported;   /* mysqlopctl export has written it */
    uint64_t line_number;
    Decompressor *file; /* NULL unless it is open */

    /* For the caller to set while sql_mode has NO_BACKSLASH_ESCAPES. It counts from the next statement on. */
    bool no_backslash_escapes;

    /* Private. */
    Buffer chunk; /* read from the file, and used up to chunk_position */
    Buffer line;  /* the current line, scanned up to line_position */
    size_t chunk_position, line_position;
    bool crlf; /* the first line has ended in CR LF */
    SqlScanner scanner;
} DumpFile;

/* Reads from a duplicate of the descriptor, so the caller keeps its own. The delimiter is the one that the
 * file starts with. */
int dump_file_open(int fd, const char *delimiter, DumpFile *ret, Error *error);
void dump_file_done(DumpFile *dump);

/* Replaces the contents of `statement` by the next statement and returns 1, or returns 0 at the end of the
 * file. -EBADMSG if the file ends in the middle of a statement or a comment. */
int dump_file_next(DumpFile *dump, Statement *statement, Error *error);
void statement_done(Statement *statement);

/* How many bytes of the file have been read. For a compressed file these are compressed bytes. */
uint64_t dump_file_offset(const DumpFile *dump);
