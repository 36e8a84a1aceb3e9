/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/log.h"

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <systemd/sd-journal.h>

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/json.h"
#include "lib/base/log-queue.h"
#include "lib/base/text.h"

#define MESSAGE_FIELD "MESSAGE="

static const char *const level_names[] = {
    [LOG_EMERG] = "emerg",     [LOG_ALERT] = "alert",   [LOG_CRIT] = "crit", [LOG_ERR] = "err",
    [LOG_WARNING] = "warning", [LOG_NOTICE] = "notice", [LOG_INFO] = "info", [LOG_DEBUG] = "debug",
};

static const char *const target_names[] = {
    [LOG_TARGET_CONSOLE] = "console",
    [LOG_TARGET_JSON] = "json",
    [LOG_TARGET_JOURNAL] = "journal",
};

static const struct {
    size_t offset;
    const char *key;
    const char *journal_key;
} field_table[] = {
    {offsetof(LogFields, kind), "kind", "MYSQLOP_KIND"},
    {offsetof(LogFields, namespace), "namespace", "MYSQLOP_NAMESPACE"},
    {offsetof(LogFields, name), "name", "MYSQLOP_NAME"},
    {offsetof(LogFields, reason), "reason", "MYSQLOP_REASON"},
    {offsetof(LogFields, caller), "caller", "MYSQLOP_CALLER"},
};

static atomic_int max_level = LOG_INFO;
static atomic_int current_target = LOG_TARGET_CONSOLE;

void log_set_level(int level) {
    max_level = level;
}

int log_get_level(void) {
    return max_level;
}

int log_level_from_string(const char *name) {
    return streq(name, "error") ? LOG_ERR : text_lookup(level_names, ELEMENTSOF(level_names), name);
}

const char *log_level_to_string(int level) {
    return level_names[level];
}

void log_set_target(LogTarget target) {
    current_target = (int) target;
}

LogTarget log_get_target(void) {
    return (LogTarget) current_target;
}

/* $JOURNAL_STREAM being set is not enough, because a program inherits it even when its output is
 * redirected. */
static bool stderr_is_journal(void) {
    struct stat st;

    if (fstat(STDERR_FILENO, &st) < 0)
        return false;

    _cleanup_free_ char *stream = xasprintf("%ju:%ju", (uintmax_t) st.st_dev, (uintmax_t) st.st_ino);
    return streq(getenv("JOURNAL_STREAM"), stream);
}

int log_target_from_string(const char *name) {
    if (streq(name, "auto"))
        return stderr_is_journal() ? LOG_TARGET_JOURNAL : LOG_TARGET_CONSOLE;
    return text_lookup(target_names, ELEMENTSOF(target_names), name);
}

const char *log_target_to_string(LogTarget target) {
    return target_names[target];
}

/* Returns an escaped copy of the field, or NULL if the field is not set. */
static char *field_text(const LogFields *fields, size_t offset) {
    const char *value = *(const char *const *) ((const char *) fields + offset);

    return value ? text_printable(value) : NULL;
}

static const char *level_word(int level) {
    return level == LOG_ERR ? "error" : level_names[level];
}

static void send_to_stderr(const char *data, size_t size) {
    (void) fd_write_all(STDERR_FILENO, data, size);
}

void log_write(const char *data, size_t size) {
    log_queue_put(send_to_stderr, data, size);
}

static void write_line(char *taken_line) {
    _cleanup_free_ char *line = taken_line;

    log_write(line, strlen(line));
}

/* The data has one line for each journal field, and the first line is the message. */
static void send_to_journal(const char *data, size_t size) {
    struct iovec entry[ELEMENTSOF(field_table) + 3] = {};
    int count = 0;

    for (const char *line = data, *end; (end = memchr(line, '\n', size - (size_t) (line - data)));
         line = end + 1)
        entry[count++] = (struct iovec){(char *) line, (size_t) (end - line)};

    if (sd_journal_sendv(entry, count) < 0)
        send_to_stderr(data + strlen(MESSAGE_FIELD), entry[0].iov_len - strlen(MESSAGE_FIELD) + 1);
}

static void write_journal(int level, const LogFields *fields, const char *message) {
    _cleanup_free_ char *program = text_printable(program_invocation_short_name);
    _cleanup_buffer_ Buffer entry = {};

    buffer_printf(&entry, MESSAGE_FIELD "%s\nPRIORITY=%d\nSYSLOG_IDENTIFIER=%s\n", message, level, program);
    ARRAY_FOREACH (field, field_table, ELEMENTSOF(field_table)) {
        _cleanup_free_ char *value = field_text(fields, field->offset);

        if (value)
            buffer_printf(&entry, "%s=%s\n", field->journal_key, value);
    }
    log_queue_put(send_to_journal, entry.data, entry.size);
}

static void write_json(const char *time, int level, const LogFields *fields, const char *message) {
    _cleanup_json_ Json *entry =
        JSON_OBJECT({"time", json_string(time)},
                                             {"level", json_string(level_word(level))},
                                             {"message", json_string(message)});

    ARRAY_FOREACH (field, field_table, ELEMENTSOF(field_table)) {
        _cleanup_free_ char *value = field_text(fields, field->offset);

        json_set(entry, field->key, json_string(value));
    }

    _cleanup_free_ char *line = json_format(entry);
    write_line(xasprintf("%s\n", line));
}

void log_aboutv(int level, const LogFields *fields, const char *format, va_list arguments) {
    assert(level >= LOG_ERR && level <= LOG_DEBUG);

    if (level > max_level)
        return;

    _cleanup_free_ char *text = xvasprintf(format, arguments);
    _cleanup_free_ char *named =
        fields->name ? xasprintf("%s/%s: %s", strempty(fields->namespace), fields->name, text) : NULL;
    _cleanup_free_ char *message = text_printable(named ?: text);

    LogTarget target = log_get_target();
    if (target == LOG_TARGET_JOURNAL)
        return write_journal(level, fields, message);

    _cleanup_free_ char *time = timestamp_format(clock_realtime(), true);
    if (target == LOG_TARGET_JSON)
        write_json(time, level, fields, message);
    else
        write_line(xasprintf("%s %s: %s\n", time, level_word(level), message));
}

void log_about(int level, const LogFields *fields, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    log_aboutv(level, fields, format, arguments);
    va_end(arguments);
}

void log_full(int level, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    log_aboutv(level, &(LogFields){}, format, arguments);
    va_end(arguments);
}

static void on_loss(size_t lost) {
    log_warning("The log was stalled, and %zu bytes of it are lost.", lost);
}

int log_start_queue(void) {
    return log_queue_start(on_loss);
}
