/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Logging. Each message becomes one line or one journal entry, with its control characters escaped. Every
 * function is safe to call from any thread. */

#include <stdarg.h>
#include <syslog.h>

#include "lib/base/macro.h"

typedef enum LogTarget {
    LOG_TARGET_CONSOLE, /* text on standard error; the default */
    LOG_TARGET_JSON,    /* one JSON object per line, on standard error */
    LOG_TARGET_JOURNAL,
} LogTarget;

/* The resource that a message is about. The journal and the JSON target store each member as a separate
 * field. Any member may be NULL. */
typedef struct LogFields {
    const char *kind;
    const char *namespace;
    const char *name;
    const char *reason; /* the reason of the matching Kubernetes Event */
    const char *caller;
} LogFields;

/* Levels and their names are those of syslog, and "error" is accepted for "err". log_level_from_string()
 * returns -ENOENT for an unknown name. */
void log_set_level(int level);
int log_get_level(void);
int log_level_from_string(const char *name);
const char *log_level_to_string(int level);

/* log_target_from_string() also accepts "auto", which means the journal if standard error is connected to it,
 * and otherwise the console. It returns -ENOENT for an unknown name. */
void log_set_target(LogTarget target);
LogTarget log_get_target(void);
int log_target_from_string(const char *name);
const char *log_target_to_string(LogTarget target);

/* After this call, logging never blocks, even if the log's reader stops (see log-queue.h). Every program with
 * an event loop should call it, before it starts any thread. */
int log_start_queue(void);

/* Passes another program's output on to standard error unchanged. */
void log_write(const char *data, size_t size);

/* If fields->name is set, "namespace/name: " is put in front of the message. */
void log_aboutv(int level, const LogFields *fields, const char *format, va_list arguments) _printf_(3, 0);
void log_about(int level, const LogFields *fields, const char *format, ...) _printf_(3, 4);
void log_full(int level, const char *format, ...) _printf_(2, 3);

#define log_debug(...) log_full(LOG_DEBUG, __VA_ARGS__)
#define log_info(...) log_full(LOG_INFO, __VA_ARGS__)
#define log_notice(...) log_full(LOG_NOTICE, __VA_ARGS__)
#define log_warning(...) log_full(LOG_WARNING, __VA_ARGS__)
#define log_error(...) log_full(LOG_ERR, __VA_ARGS__)
