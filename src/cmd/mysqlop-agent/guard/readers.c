/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/guard/readers.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "cmd/mysqlop-agent/guard/session.h"

#define NO_ACKNOWLEDGING                                                                                 \
    "Only the cluster's members may acknowledge commits. Turn semi-synchronous replication off on this " \
    "replica (rpl_semi_sync_replica_enabled)"
#define NOT_HERE                                                                                       \
    "This replica may hold transactions that a failover would roll back. Read the binlog through the " \
    "primary's Service"

/* A held reader polls, so that a commit has nobody to wake. */
#define PAUSE_MIN_USEC 250U
#define PAUSE_MAX_USEC 64000U

typedef struct Position {
    uint64_t file; /* the number that ends its name */
    uint64_t offset;
} Position;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static Position written, acknowledged;

static bool on_replica;

BoolVariable readers_on_replica_variable = {
    .flags = VARIABLE_BOOL | VARIABLE_NOT_AN_OPTION,
    .name = "readers_on_replica",
    .description = "Whether clients may read the binlog while the server is read-only.",
    .value = &on_replica,
};

/* A reader has a thread to itself, from its command to the end of its connection. */
static __thread bool is_outsider;

static Position position_parse(const char *file, uint64_t offset) {
    Position position = {.offset = offset};

    for (const char *p = strrchr(file, '.') + 1; *p; p++)
        position.file = position.file * 10 + (uint64_t) (*p - '0');
    return position;
}

static bool position_reaches(Position a, Position b) {
    return a.file != b.file ? a.file > b.file : a.offset >= b.offset;
}

static int position_store(Position *position, const char *file, uint64_t offset) {
    pthread_mutex_lock(&mutex);
    *position = position_parse(file, offset);
    pthread_mutex_unlock(&mutex);
    return 0;
}

static int on_flush(void *parameters, const char *file, uint64_t offset) {
    return position_store(&written, file, offset);
}

static int on_sync(void *parameters, const char *file, uint64_t offset) {
    return position_store(&acknowledged, file, offset);
}

/* While no commit waits, an event beyond the last one belongs to no transaction: it begins or ends a file.
 * What the binlog held when mysqld started is acknowledged before clients are let in (mysql/server/access.h).
 */
static bool is_acknowledged(Position event) {
    pthread_mutex_lock(&mutex);
    bool result = position_reaches(acknowledged, event) || position_reaches(acknowledged, written);
    pthread_mutex_unlock(&mutex);
    return result;
}

static bool serves_outsiders(void) {
    return !__atomic_load_n(&read_only, __ATOMIC_RELAXED) || __atomic_load_n(&on_replica, __ATOMIC_RELAXED);
}

static int on_start(TransmitParameters *parameters, const char *file, uint64_t offset) {
    if (is_outsider)
        parameters->flags |= TRANSMIT_OBSERVE;
    return 0;
}

static int on_send(TransmitParameters *parameters, uint8_t *packet, unsigned long size, const char *file,
                   uint64_t offset) {
    if (!is_outsider)
        return 0;

    Position event = position_parse(file, offset);
    for (unsigned pause = PAUSE_MIN_USEC; !is_acknowledged(event); pause *= pause < PAUSE_MAX_USEC ? 2 : 1) {
        if (thd_killed(NULL))
            return 1;
        usleep(pause);
    }
    return !serves_outsiders();
}

static StorageObserver storage_observer = {sizeof(StorageObserver), on_flush, on_sync};
static TransmitObserver transmit_observer = {sizeof(TransmitObserver), on_start, .before_send = on_send};

int readers_attach(void *plugin) {
    return register_binlog_storage_observer(&storage_observer, plugin) ||
           register_binlog_transmit_observer(&transmit_observer, plugin);
}

void readers_detach(void *plugin) {
    unregister_binlog_transmit_observer(&transmit_observer, plugin);
    unregister_binlog_storage_observer(&storage_observer, plugin);
}

static bool has_set(const char *user_variable) {
    long long value = 0;

    get_user_var_int(user_variable, &value, NULL);
    return value != 0;
}

int readers_check_command(Session *session, const CommandEvent *event) {
    if (event->command != COM_BINLOG_DUMP && event->command != COM_BINLOG_DUMP_GTID)
        return 0;

    is_outsider = !session_is_member(session);
    if (!is_outsider)
        return 0;
    if (has_set("rpl_semi_sync_replica") || has_set("rpl_semi_sync_slave"))
        return session_refuse(ER_SOURCE_FATAL_ERROR_READING_BINLOG, NO_ACKNOWLEDGING);
    if (!serves_outsiders())
        return session_refuse(ER_SOURCE_FATAL_ERROR_READING_BINLOG, NOT_HERE);
    return 0;
}
