/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A table with aligned columns. Start with a zeroed Table, add the headings, call table_end_heading(), and
 * then add the cells row by row. On a terminal, the widest columns are shortened until the table fits. */

#include "cmd/mysqlopctl/output/page.h"

typedef struct Cell {
    char *text;
    Colour colour;
} Cell;

typedef struct Table {
    Cell *cells;
    size_t count;
    size_t columns; /* known once the heading has ended */
} Table;

void table_done(Table *table);
#define _cleanup_table_ _cleanup_(table_done)

/* An empty cell shows as a dash, so that every row has as many words as the heading. */
void table_add(Table *table, Colour colour, const char *format, ...) _printf_(3, 4);
void table_add_headings(Table *table, const char *const *headings);
void table_end_heading(Table *table);

void table_print(const Table *table, Page *page, size_t indent, bool heading);
