/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/guard/standby.h"

#include "cmd/mysqlop-agent/guard/session.h"
#include "cmd/mysqlop-agent/guard/target.h"

#define NO_LOGGING                                                                                    \
    "This cluster is a read-only standby, and must log nothing of its own. Run the statement on the " \
    "source, or add LOCAL after its first word, as in FLUSH LOCAL PRIVILEGES"
#define NO_XA "This cluster is a read-only standby. End the source's XA transactions on the source"

static bool standby;

BoolVariable standby_variable = {
    .flags = VARIABLE_BOOL | VARIABLE_NOT_AN_OPTION,
    .name = "standby",
    .description = "Whether the cluster is a standby.",
    .value = &standby,
};

/* The ID of this thread's connection while that has an XA transaction of its own, as a reader may. */
static __thread unsigned long xa_connection;

/* A cutover opens the primary a moment before its agent resets the variable. */
static int refuse_on_standby(Session *session, const char *message) {
    if (!standby || !read_only || session_is_trusted(session))
        return 0;
    return session_refuse(ER_OPTION_PREVENTS_STATEMENT, message);
}

int standby_check_query(Session *session, const QueryEvent *event) {
    switch (event->statement) {
    case STATEMENT_ANALYZE:
    case STATEMENT_FLUSH:
    case STATEMENT_REPAIR:
        return target_is_logged(event->text.data, event->text.size) ? refuse_on_standby(session, NO_LOGGING)
                                                                    : 0;

    case STATEMENT_XA_START:
        xa_connection = event->connection;
        return 0;

    case STATEMENT_XA_COMMIT:
    case STATEMENT_XA_ROLLBACK:
        if (xa_connection != event->connection)
            return refuse_on_standby(session, NO_XA);
        xa_connection = 0;
        return 0;

    default:
        return 0;
    }
}
