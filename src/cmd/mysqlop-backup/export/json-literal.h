/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Writes a JSON document as SQL that gives each value its type again, with JSON_OBJECT() and JSON_ARRAY().
 *
 * To parse such an expression, mysqld needs memory for each value. So a large document is cut into pieces.
 * Each is a run of a container's values, and goes ahead into a temporary table by a statement of its own. The
 * document's expression then merges the pieces. A user variable would not do, since it holds JSON as text. */

#include "cmd/mysqlop-backup/export/json-types.h"
#include "lib/base/error.h"

typedef struct JsonLiteral {
    size_t number;      /* differs among the documents of one statement */
    bool in_named_zone; /* the session's time zone is no offset */

    /* Takes statements that have to run before the expression. */
    int (*send_ahead)(const char *statements, void *userdata, Error *error);
    void *userdata;

    Buffer expression;
    size_t weight; /* the expression costs mysqld as much memory as so many further bytes of SQL */
    size_t pieces;
} JsonLiteral;

/* Replaces the expression. It is for a session that allows invalid dates.
 * Fails with -EBADMSG for a value that no SQL gives. */
int json_literal_write(JsonLiteral *literal, JsonReader reader, Error *error);

/* Appends what has to run after the statement with the expression, if the document has pieces. */
void json_literal_append_cleanup(const JsonLiteral *literal, Buffer *text);
