/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Splits a script that is in memory into statements, as the mysql client does: at the delimiter, wherever
 * that stands outside a string, a quoted name or a comment. It obeys DELIMITER lines. A USE line and the last
 * statement need no delimiter. The client's other commands, such as `source`, are left for mysqld to refuse.
 */

#include "lib/base/error.h"

#define SCRIPT_DELIMITER_MAX 15

typedef struct Script {
    bool no_backslash_escapes; /* for the caller to set while sql_mode has NO_BACKSLASH_ESCAPES */

    /* Private. */
    const char *position, *end;
    unsigned line;
    char delimiter[SCRIPT_DELIMITER_MAX + 1];
} Script;

typedef struct ScriptStatement {
    const char *text; /* points into the script, and has neither the delimiter nor a NUL at its end */
    size_t size;
    unsigned line; /* in which it starts */
} ScriptStatement;

/* Borrows the text, after dropping a byte order mark and turning each CR LF into LF in place. */
Script script_open(char *text);

/* Returns 1, or 0 at the end of the script. The message of -EBADMSG starts with the line, and quotes none of
 * the text. */
int script_next(Script *script, ScriptStatement *ret, Error *error);

/* Whether the statement does nothing but set up its session, as USE and most SET statements do. */
bool script_statement_sets_session(const ScriptStatement *statement);

/* Whether the statement commits an open transaction, and may leave the session in a new one. */
bool script_statement_chains(const ScriptStatement *statement);
