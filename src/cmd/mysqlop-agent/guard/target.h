/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Reads from a statement's text what it acts on, where mysqld tells a plugin only its kind. mysqld has parsed
 * the statement already, so the text is valid SQL. Every executable comment counts as executed. */

#include <stdbool.h>
#include <stddef.h>

typedef enum TargetSyntax {
    TARGET_ONE,   /* the name after TABLE, VIEW, PROCEDURE or FUNCTION */
    TARGET_LIST,  /* that, and the names after each comma and TO, as in DROP TABLE and RENAME TABLE */
    TARGET_ALTER, /* the name after TABLE, and a new one after RENAME */
    TARGET_INDEX, /* the name after ON */
    TARGET_ROWS,  /* the first table of an INSERT, REPLACE, UPDATE, DELETE or TRUNCATE */
} TargetSyntax;

/* Whether the statement acts on an object of the database `mysql`, DDL of temporary tables aside.
 * `is_current` says whether that is the session's current database. */
bool target_is_in_system_database(const char *text, size_t size, TargetSyntax syntax, bool is_current);

/* Whether a USE or a CREATE DATABASE names the database `mysql`. */
bool target_is_system_database(const char *text, size_t size);

/* Whether a FLUSH has this option, such as LOGS or HOSTS. BINARY LOGS counts as LOGS, and other kinds do not.
 */
bool target_flushes(const char *text, size_t size, const char *option);

/* Whether MySQL logs this ANALYZE, FLUSH or REPAIR. */
bool target_is_logged(const char *text, size_t size);

/* Whether a GRANT or REVOKE names a dynamic privilege other than those in the list, which ends with NULL. */
bool target_has_dynamic_privilege(const char *text, size_t size, const char *const *except);

/* Whether the text begins with a CREATE USER or ALTER USER in whose SUBJECT, ISSUER or CIPHER there is a
 * single quote or a backslash. This one takes any text, and not only what mysqld has parsed. */
bool target_requires_quote(const char *text, size_t size);

/* Whether an ALTER USER, SET PASSWORD or SET DEFAULT ROLE names this account and no other. mysqld has put the
 * account's name in place of USER() and the like. */
bool target_is_account(const char *text, size_t size, const char *user, const char *host);
