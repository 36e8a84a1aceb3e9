/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/import/events.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "mysql/accounts/privileges.h"

#define MARK SCHEDULED_EVENT_IMPORT_MARK

const char *event_status_name(EventStatus status) {
    static const char *const names[] = {
        [EVENT_ENABLED] = "enabled",
        [EVENT_DISABLED] = "disabled",
        [EVENT_DISABLED_ON_REPLICA] = "disabledOnReplica",
    };

    return names[status];
}

void events_done(Events *events) {
    json_unref(events->statuses);
    *events = (Events){};
}

static char *quote_name(const char *database, const char *name) {
    _cleanup_free_ char *quoted_database = sql_name(strempty(database)), *quoted = sql_name(strempty(name));

    return xasprintf("%s.%s", quoted_database, quoted);
}

/* Reads a name that may be qualified, and moves *index behind it. */
static char *read_name(const Tokens *tokens, size_t *index, const char *database) {
    _cleanup_free_ char *first = token_text(tokens, (*index)++);

    if (!token_is(tokens, *index, "."))
        return quote_name(database, first);

    _cleanup_free_ char *second = token_text(tokens, *index + 1);
    *index += 2;
    return quote_name(first, second);
}

/* The indexes of the clauses between an event's name and its body. 0 for a clause that is missing. */
typedef struct Clauses {
    size_t new_name, status, comment, body;
} Clauses;

static Clauses find_clauses(const Tokens *tokens, size_t start) {
    Clauses clauses = {};

    for (size_t i = start; i < tokens->count && clauses.body == 0; i = tokens_skip(tokens, i)) {
        if (token_is_any(tokens, i - 1, STRV("@", ".", "TO"))) /* a name, whatever it looks like */
            continue;

        if (token_is(tokens, i, "RENAME"))
            clauses.new_name = i + 2;
        else if (token_is_any(tokens, i, STRV("ENABLE", "DISABLE")))
            clauses.status = i;
        else if (token_is(tokens, i, "COMMENT") && i + 1 < tokens->count &&
                 tokens->items[i + 1].kind == SQL_TOKEN_STRING)
            clauses.comment = i;
        else if (token_is(tokens, i, "DO"))
            clauses.body = i;
    }
    return clauses;
}

/* Rewrites the status clause at `index`, and returns what it said. */
static EventStatus disable(Tokens *tokens, size_t index) {
    bool on_replica = token_is(tokens, index + 1, "ON");

    tokens_replace(tokens, index, on_replica ? index + 2 : index, "DISABLE");
    if (on_replica)
        return EVENT_DISABLED_ON_REPLICA;
    return token_is(tokens, index, "ENABLE") ? EVENT_ENABLED : EVENT_DISABLED;
}

/* The comment has the mark already if it stems from an import that broke off. */
static void mark_comment(Tokens *tokens, size_t index) {
    const Token *token = &tokens->items[index];

    if (text_skip_prefix(token->start + 1, MARK))
        return;

    _cleanup_free_ char *marked =
        xasprintf("%c" MARK "%.*s", *token->start, (int) token->size - 1, token->start + 1);
    tokens_replace(tokens, index, index, marked);
}

void events_convert(Events *events, Tokens *tokens, size_t index, const char *database) {
    size_t i = index + 1;

    if (token_is(tokens, i, "IF"))
        i += 3;

    _cleanup_free_ char *name = read_name(tokens, &i, database);
    Clauses clauses = find_clauses(tokens, i);
    bool creates = token_is(tokens, 0, "CREATE");
    EventStatus status = creates ? EVENT_ENABLED : (EventStatus) json_get_int(events->statuses, name);

    /* An event that was there before the import is the cluster's own. */
    if (status == EVENT_NOT_IMPORTED)
        return;

    if (clauses.status > 0)
        status = disable(tokens, clauses.status);
    if (clauses.comment > 0)
        mark_comment(tokens, clauses.comment + 1);

    if (creates && clauses.comment > 0 && clauses.status == 0)
        tokens_replace(tokens, clauses.comment, clauses.comment, "DISABLE COMMENT");
    else if (creates && clauses.comment == 0 && clauses.body > 0)
        tokens_replace(tokens, clauses.body, clauses.body,
                       clauses.status > 0 ? "COMMENT '" MARK "' DO" : "DISABLE COMMENT '" MARK "' DO");

    _cleanup_free_ char *new_name =
        clauses.new_name > 0 ? read_name(tokens, &clauses.new_name, database) : NULL;
    events->statuses = events->statuses ?: json_new_object();
    json_set(events->statuses, new_name ?: name, json_int(status));
}

char *event_quoted_name(Json *event) {
    return quote_name(json_get_string(event, "database"), json_get_string(event, "name"));
}

EventStatus events_status(const Events *events, Json *event) {
    _cleanup_free_ char *name = event_quoted_name(event);

    if (json_get(events->statuses, name))
        return (EventStatus) json_get_int(events->statuses, name);

    /* The server may have stored the database's name in lower case. */
    JSON_OBJECT_FOREACH (entry, events->statuses)
        if (strcasecmp(entry.key, name) == 0)
            return (EventStatus) json_as_int(entry.value, EVENT_NOT_IMPORTED);
    return EVENT_NOT_IMPORTED;
}

/* Without a DEFINER clause, ALTER EVENT makes the session's account the definer, which would be root. */
static char *alter_event(Json *event, const char *clauses) {
    const char *definer = strempty(json_get_string(event, "definer")), *at = strrchr(definer, '@');
    _cleanup_free_ char *user = xstrndup(definer, at ? (size_t) (at - definer) : strlen(definer));
    _cleanup_free_ char *account = account_quote(user, at ? at + 1 : "%"), *name = event_quoted_name(event);

    return xasprintf("ALTER DEFINER = %s EVENT %s %s", account, name, clauses);
}

char *event_enabling_statement(Json *event) {
    return alter_event(event, "ENABLE");
}

static bool is_ascii(const char *text) {
    for (; *text; text++)
        if ((unsigned char) *text >= 0x80)
            return false;
    return true;
}

/* ALTER EVENT also stores the session's character set and collation, so the event's own are set first. */
char *event_release_statements(Json *event, bool enable) {
    const char *character_set = strempty(json_get_string(event, "characterSet"));
    _cleanup_free_ char *comment =
        sql_string(strempty(text_skip_prefix(json_get_string(event, "comment"), MARK)));
    _cleanup_free_ char *clauses = xasprintf("%sCOMMENT %s", enable ? "ENABLE " : "", comment);
    _cleanup_free_ char *statement = alter_event(event, clauses), *client = sql_string(character_set);
    _cleanup_free_ char *collation = sql_string(strempty(json_get_string(event, "collation")));

    if (!text_skip_prefix(character_set, "utf8") && !is_ascii(statement))
        return NULL;
    return xasprintf("SET character_set_client = %s, collation_connection = %s; %s", client, collation,
                     statement);
}
