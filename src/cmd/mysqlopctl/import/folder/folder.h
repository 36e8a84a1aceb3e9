/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A dump that is a folder of files, as a list of those files in the order in which they are loaded.
 * mydumper.h and shell.h fill the list in. */

#include "lib/base/json.h"

typedef enum PartKind {
    PART_DATABASE, /* SQL that creates the part's database */
    PART_TABLE,    /* SQL that creates a table */
    PART_STAND_IN, /* SQL that creates something in a view's place, so that other views can refer to that */
    PART_ROWS,     /* INSERT statements */
    PART_TSV,      /* rows as text (tsv-file.h) */
    PART_PROGRAMS, /* mydumper's routines, events or triggers, which have no DELIMITER lines */
    PART_OTHER,    /* any other SQL */
} PartKind;

typedef struct DumpPart {
    PartKind kind;
    char *name;     /* of the file */
    char *database; /* the one that it belongs to, or NULL */
    uint64_t size;

    /* Only for PART_TSV. */
    Json *table;           /* the options for tsv_file_new() */
    int64_t expected_size; /* after decompression; negative if it is not known */
} DumpPart;

typedef struct DumpFolder {
    int fd;
    DumpPart *parts;
    size_t count;
    uint64_t size;    /* of all parts */
    char **databases; /* except MySQL's own */

    /* How to read the rows, unless the files set that themselves. */
    const char *character_set;
    bool in_utc;

    bool partial_revokes; /* the dump says that its server had that on */
} DumpFolder;

int dump_folder_open(const char *path, DumpFolder *ret);
void dump_folder_done(DumpFolder *folder);
#define _cleanup_dump_folder_ _cleanup_(dump_folder_done)

bool dump_folder_has(const DumpFolder *folder, const char *name);

/* Returns a descriptor for a file of the folder. */
int dump_folder_open_file(const DumpFolder *folder, const char *name, Error *error);

/* Reads a file in which the dump describes itself. The caller frees the text. */
int dump_folder_read_file(const DumpFolder *folder, const char *name, char **ret, Error *error);

/* Appends a part, which is then the last of `parts`. Fails if its file is missing. */
int dump_folder_add(DumpFolder *folder, PartKind kind, const char *name, const char *database, Error *error);
