/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Keeps a dump's scheduled events from running, since the server that was dumped may still run them.
 *
 * Each CREATE EVENT is rewritten to say DISABLE. That is not enough: a replica cannot tell whether an event
 * is disabled, so a new primary enables all that the old one's agent had not yet recorded as disabled
 * (mysql/server/scheduled-events.h). The same statement therefore puts a mark in the event's comment, which
 * tells a new primary to leave the event alone. When the dump is loaded and the agent has recorded the
 * events, the import takes the marks out again, and enables the events if it was asked to.
 *
 * Nothing here talks to MySQL. */

#include "lib/base/json.h"
#include "mysql/client/tokens.h"
#include "mysql/server/scheduled-events.h"

/* Yields one JSON array, with an object for each event that bears the mark. */
#define EVENTS_QUERY_MARKED                                                                                                            \
    "SELECT COALESCE(JSON_ARRAYAGG(JSON_OBJECT('database', event_schema, 'name', event_name, "                                         \
    "'definer', definer, 'comment', event_comment, 'characterSet', character_set_client, "                                             \
    "'collation', collation_connection)), '[]') FROM information_schema.events WHERE event_comment LIKE '" SCHEDULED_EVENT_IMPORT_MARK \
    "%'"

/* Yields one JSON array of the names that the agent has recorded. It fails before the first is recorded. */
#define EVENTS_QUERY_RECORDED \
    "SELECT COALESCE(JSON_ARRAYAGG(CONVERT(name USING utf8mb4)), '[]') FROM " SCHEDULED_EVENTS_TABLE

/* What the dump says of an event. */
typedef enum EventStatus {
    EVENT_NOT_IMPORTED,
    EVENT_ENABLED,
    EVENT_DISABLED,
    EVENT_DISABLED_ON_REPLICA, /* the dump is of a replica, and does not tell whether the primary ran it */
} EventStatus;

const char *event_status_name(EventStatus status);

typedef struct Events {
    Json *statuses; /* NULL, or an object with an EventStatus for each event's quoted name */
} Events;

void events_done(Events *events);

/* For CREATE EVENT and ALTER EVENT, where `index` is that of the word EVENT, and `database` is the current
 * one or NULL. Records its changes as replacements in the tokens. */
void events_convert(Events *events, Tokens *tokens, size_t index, const char *database);

/* The rest take an object from EVENTS_QUERY_MARKED. The strings belong to the caller. */

EventStatus events_status(const Events *events, Json *event);

/* `database`.`name`, as the agent records it. */
char *event_quoted_name(Json *event);

/* The statement with which a person enables the event later. */
char *event_enabling_statement(Json *event);

/* One line of SQL that takes the mark out, and perhaps enables the event. NULL if that cannot be done without
 * changing the character set in which the event's body is read. */
char *event_release_statements(Json *event, bool enable);
