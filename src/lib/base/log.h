/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A line or a journal entry for each message, with control characters escaped. Safe from any thread. */

#include <stdarg.h>
#include <syslog.h>

#include "lib/base/macro.h"

typedef enum LogTarget {
    LOG_TARGET_CONSOLE, /* text on standard error, which is where a program starts */
    LOG_TARGET_JSON,    /* likewise, an object for each line */
    LOG_TARGET_JOURNAL,
} LogTarget;

/* What a message is about. The journal and JSON get each as a field. Any of them may be NULL. */
typedef struct LogFields {
    const char *kind;
    const char *namespace;
    const char *name;
    const char *reason; /* as in the Event */
    const char *caller;
} LogFields;

/* Names are those of syslog, and "error" for "err". -ENOENT for an unknown one. */
void log_set_level(int level);
int log_get_level(void);
int log_level_from_string(const char *name);
const char *log_level_to_string(int level);

/* "auto" is the journal if standard error leads there, and else the console. -ENOENT for an unknown name. */
void log_set_target(LogTarget target);
LogTarget log_get_target(void);
int log_target_from_string(const char *name);
const char *log_target_to_string(LogTarget target);

/* From now on no call here blocks, whatever becomes of the log's reader: see log-queue.h. For every program
 * with an event loop, before it has threads. */
int log_start_queue(void);

/* Passes another program's output on to standard error as it is. */
void log_write(const char *data, size_t size);

/* With a name among the fields, the message is made to start with "namespace/name: ". */
void log_aboutv(int level, const LogFields *fields, const char *format, va_list arguments) _printf_(3, 0);
void log_about(int level, const LogFields *fields, const char *format, ...) _printf_(3, 4);
void log_full(int level, const char *format, ...) _printf_(2, 3);

#define log_debug(...) log_full(LOG_DEBUG, __VA_ARGS__)
#define log_info(...) log_full(LOG_INFO, __VA_ARGS__)
#define log_notice(...) log_full(LOG_NOTICE, __VA_ARGS__)
#define log_warning(...) log_full(LOG_WARNING, __VA_ARGS__)
#define log_error(...) log_full(LOG_ERR, __VA_ARGS__)
