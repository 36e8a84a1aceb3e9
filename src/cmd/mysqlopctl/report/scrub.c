/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/report/scrub.h"

#include <fnmatch.h>
#include <strings.h>

#include "api/names.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* How long a line may take from its writer to the container's log. */
#define LOG_DELAY_MAX (10 * USEC_PER_SEC)

static bool matches_any(const char *name, const char *const *patterns) {
    STRV_FOREACH (pattern, patterns)
        if (fnmatch(*pattern, name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

const char *scrub_setting(const char *name, const char *value) {
    /* mysqld takes only its own words for these. */
    static const char *const worded[] = {"version*",
                                         "sql?mode",
                                         "gtid?*",
                                         "server?uuid",
                                         "character?set?*",
                                         "*collation*",
                                         "*time?zone",
                                         "transaction?isolation",
                                         "optimizer?switch",
                                         "binlog?*",
                                         "innodb?flush?method",
                                         "tls?version",
                                         "*storage?engine*",
                                         "event?scheduler",
                                         "thread?handling",
                                         NULL};

    if (matches_any(value, STRV("", "on", "off", "true", "false", "yes", "no")))
        return value;
    if (matches_any(name, STRV("*password", "*pwd", "*secret*", "*token", "*access?key", "*pin")))
        return SCRUB_LEFT_OUT;

    const char *unit = value + strspn(value, "0123456789.-");
    if (matches_any(name, worded) || (unit > value && matches_any(unit, STRV("", "[kmgt]", "[kmgt]i"))))
        return value;
    return SCRUB_LEFT_OUT;
}

/* A user may give a container any other name, even one that mysqlop uses in another kind of pod. */
static bool container_is_ours(const char *name) {
    return streq(name, CONTAINER_MYSQL) || streq(name, CONTAINER_AGENT);
}

/* Leaves out the user, the password and the query of each URL. */
static char *scrub_urls(const char *text) {
    Buffer out = {};

    for (const char *mark; (mark = strstr(text, "://"));) {
        const char *start = mark + strlen("://"), *end = start + strcspn(start, " \"'");
        const char *at = memrchr(start, '@', (size_t) (end - start)), *host = at ? at + 1 : start;
        const char *query = memchr(host, '?', (size_t) (end - host));

        buffer_append(&out, text, (size_t) (start - text));
        buffer_append(&out, host, (size_t) ((query ?: end) - host));
        text = end;
    }
    buffer_puts(&out, text);
    return buffer_steal(&out);
}

/* Also cuts a message in which mysqld refuses a setting, before it quotes the value, and one about a
 * failed mount, before it quotes the options. */
static char *scrub_text(const char *text) {
    _cleanup_free_ char *scrubbed = scrub_urls(text);
    char *unknown = strstr(scrubbed, "unknown variable '");

    if (unknown)
        unknown[strcspn(unknown, "=")] = '\0';
    STRV_FOREACH (phrase, STRV("(value '", "the value of '", "Mounting arguments: ")) {
        char *found = strstr(scrubbed, *phrase);

        if (found)
            return xasprintf("%.*s...", (int) (found + strlen(*phrase) - scrubbed), scrubbed);
    }
    return unknown ? xasprintf("%s...", scrubbed) : TAKE_PTR(scrubbed);
}

static void leave_out(Json *object, const char *key) {
    if (json_get(object, key))
        json_set(object, key, json_string(SCRUB_LEFT_OUT));
}

/* kubectl's last-applied-configuration has a whole manifest, and other tools keep tokens in annotations. Of
 * our own, one has mysqld's options. */
static void scrub_annotations(Json *annotations) {
    JSON_OBJECT_FOREACH (annotation, annotations)
        if (!text_skip_prefix(annotation.key, API_GROUP "/") || streq(annotation.key, ANNOTATION_SETTINGS))
            leave_out(annotations, annotation.key);
}

static void scrub_parameters(Json *parameters) {
    JSON_OBJECT_FOREACH (parameter, parameters) {
        const char *value = json_object_get_string(parameter.value);

        if (value && scrub_setting(parameter.key, value) != value)
            leave_out(parameters, parameter.key);
    }
}

/* The message of such an Event quotes what a probe or a hook has printed, or the command of a container. */
static bool event_quotes_container(Json *event) {
    const char *path =
        text_skip_prefix(strchr(strempty(json_get_string(event, "involvedObject", "fieldPath")), '{'), "{");
    _cleanup_free_ char *container = path ? xstrndup(path, strcspn(path, "}")) : NULL;

    return container && !container_is_ours(container);
}

/* The same goes for the state of a user's container. */
static void scrub_container_statuses(Json *statuses) {
    JSON_ARRAY_FOREACH (status, statuses) {
        if (container_is_ours(json_get_string(status, "name")))
            continue;

        STRV_FOREACH (key, STRV("state", "lastState"))
            JSON_OBJECT_FOREACH (state, json_get(status, *key))
                leave_out(state.value, "message");
    }
}

/* Cuts a message where the error log's lines are cut, since it may quote an error of mysqld. */
static Json *scrubbed_string(const char *key, const char *text) {
    _cleanup_free_ char *cut =
        strcasestr(key, "message") ? redact_error_line(&(ErrorLogState){}, text) : NULL;
    _cleanup_free_ char *scrubbed = scrub_text(cut ?: text);

    return json_string(scrubbed);
}

static void scrub_field(Json *object, const char *key, Json *value) {
    const char *text = json_as_string(value);

    if (streq(key, "managedFields"))
        json_set(object, key, NULL);
    else if (strv_contains(STRV("command", "args", "httpGet", "options", "mountOptions", "volumeAttributes"),
                           key) ||
             (text && matches_any(key, STRV("*password", "*passwordHash", "*token"))))
        leave_out(object, key);
    else if (streq(key, "env"))
        JSON_ARRAY_FOREACH (variable, value)
            leave_out(variable, "value");
    else if (matches_any(key, STRV("*annotations")))
        scrub_annotations(value);
    else if (streq(key, "parameters"))
        scrub_parameters(value);
    else if (text)
        json_set(object, key, scrubbed_string(key, text));
    else {
        if (matches_any(key, STRV("*containerStatuses")))
            scrub_container_statuses(value);
        if (streq(key, "terminated")) /* its message can be the end of the container's log */
            leave_out(value, "message");
        scrub_object(value);
    }
}

void scrub_object(Json *object) {
    if (event_quotes_container(object))
        leave_out(object, "message");

    JSON_ARRAY_FOREACH (item, object)
        scrub_object(item);
    JSON_OBJECT_FOREACH (field, object)
        scrub_field(object, field.key, field.value);
}

/* Our programs and mysqld begin a message with the time, and go on with its level or the thread's number. */
static bool is_message(usec_t written, const char *line) {
    _cleanup_free_ char *stamp = xstrndup(line, strcspn(line, " "));
    usec_t time;

    if (timestamp_parse(stamp, &time) < 0 || MAX(time, written) - MIN(time, written) > LOG_DELAY_MAX)
        return false;
    return matches_any(line + strlen(stamp),
                       STRV(" debug: *", " info: *", " notice: *", " warning: *", " error: *",
                            " [0-9]* \\[*\\] \\[MY-[0-9]*\\] \\[*\\] *", " UTC - mysqld got signal *"));
}

/* A log does not say whether spec.config.logValues was on when it was written. So it is redacted once more,
 * and the slow query log, which then has whole statements with their line breaks, is dropped. A line of a
 * statement passes only if it has the form of a message and the present time. */
char *scrub_log_line(ErrorLogState *state, usec_t written, const char *line) {
    if (is_message(written, line))
        *state = (ErrorLogState){};
    else if (text_skip_prefix(line, "# ")) { /* an entry of the slow query log begins */
        state->in_backtrace = false;
        return NULL;
    } else if (!state->in_backtrace)
        return NULL;
    else
        state->started = true;

    _cleanup_free_ char *redacted = redact_error_line(state, line);
    _cleanup_free_ char *scrubbed = redacted ? scrub_text(redacted) : NULL;
    return scrubbed ? text_printable(scrubbed) : NULL;
}
