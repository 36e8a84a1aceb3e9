/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/guard/current-database.h"

#include "cmd/mysqlop-agent/guard/session.h"
#include "cmd/mysqlop-agent/guard/target.h"

/* Of the session that this thread serves. */
static __thread bool chose_system;

void current_database_note_login(const ConnectionEvent *event) {
    chose_system = mysqld_text_is(event->database, "mysql");
}

void current_database_note_command(const CommandEvent *event) {
    if (event->command == COM_INIT_DB)
        chose_system = false;
}

void current_database_note_query(const QueryEvent *event) {
    if (event->statement == STATEMENT_USE)
        chose_system = target_is_system_database(event->text.data, event->text.size);
}

bool current_database_is_system(Session *session, const QueryEvent *event) {
    int r = session_uses_system_database(session);
    if (r >= 0)
        return r;

    /* A stored program runs in its own database, and no client can create one in `mysql`. */
    return chose_system && event->subclass == QUERY_START;
}
