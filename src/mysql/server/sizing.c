/* SPDX-License-Identifier: Apache-2.0 */
/* The daemon sizes the buffer pool and max_connections, which are part of the spec hash. Everything else is
 * sized here, in the pod, so that a release can improve on it without restarting any member.
 *
 * The memory that the buffer pool and an idle server leave is for the sessions. Their temporary tables share
 * a part of it, and go to disk when that part is used up. global_connection_memory_limit is not set, because
 * it would not help: mysqld does not count the file buffers of joins, and a session that is over the limit
 * goes on allocating. */

#include "mysql/server/sizing.h"

#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/statvfs.h>

#include "lib/base/cgroup.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "protocol/agent.h"

#define MEMORY_ASSUMED GIB

/* mysqld without its buffer pool, and the agent. */
#define IDLE_MEMORY (200 * MIB)

/* A busy session's stack, TLS state and table handles, with the buffers for one sort or join. */
#define SESSION_BUSY (1536 * KIB)

#define BUFFER_POOL_CHUNK (128 * MIB)

#define WRITE_SET_EXTRACTION "transaction_write_set_extraction"

const char *const sizing_dependent_options[] = {"temptable_max_ram", "max_heap_table_size", NULL};

static uint64_t clamp(uint64_t value, uint64_t least, uint64_t most) {
    return MIN(MAX(value, least), most);
}

static uint64_t subtract(uint64_t from, uint64_t amount) {
    return from > amount ? from - amount : 0;
}

PodSize pod_size_read(void) {
    PodSize pod = {.memory = cgroup_memory_limit(CGROUP_ROOT), .cpus = CPU_SETSIZE};
    struct statvfs volume;
    cpu_set_t allowed;

    if (pod.memory == 0 && text_to_u64(strempty(getenv(SIZING_ENV_MEMORY_REQUEST)), &pod.memory) < 0)
        pod.memory = 0;
    pod.memory = pod.memory ?: MEMORY_ASSUMED;

    if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
        pod.cpus = (uint64_t) CPU_COUNT(&allowed);

    uint64_t limit = cgroup_cpu_limit(CGROUP_ROOT);
    if (limit > 0)
        pod.cpus = MIN(pod.cpus, limit);

    if (statvfs(AGENT_VOLUME_DIR, &volume) == 0)
        pod.disk = (uint64_t) volume.f_bavail * volume.f_frsize;
    return pod;
}

/* glibc keeps eight arenas for each CPU of the node, and raises the size up to which blocks come from them.
 * Memory that one burst of sessions has freed then stays with mysqld, and is of little use to the next burst.
 * Only large pods can afford that. */
void sizing_tune_allocator(PodSize pod) {
    if (pod.memory >= 2 * GIB)
        return;

    setenv("MALLOC_ARENA_MAX", "2", false);
    setenv("MALLOC_MMAP_THRESHOLD_", "65536", false);
}

static uint64_t get_number(Json *settings, const char *name) {
    uint64_t number;

    return mysql_size_parse(strempty(json_get_string(settings, name)), &number) < 0 ? 0 : number;
}

static void set_number(Json *defaults, const char *name, uint64_t value) {
    json_set(defaults, name, json_stringf("%" PRIu64, value));
}

static void size_sessions(Json *defaults, PodSize pod, uint64_t buffer_pool, uint64_t connections) {
    /* InnoDB keeps about a sixteenth on top of the pool, to describe its pages. */
    uint64_t spare = subtract(pod.memory, IDLE_MEMORY + buffer_pool + buffer_pool / 16);
    uint64_t temporary = subtract(spare, connections * SESSION_BUSY) / 3 / MIB * MIB;

    temporary = clamp(temporary, MAX(pod.memory / 64 / MIB, 4) * MIB, 4 * GIB);
    set_number(defaults, "temptable_max_ram", temporary);

    /* Temporary tables beyond that go to mapped files, whose pages the kernel can write out and reclaim.
     * mysqld's next resort is InnoDB tables, with which many sessions would evict each other's pages from a
     * small buffer pool for minutes. */
    json_set(defaults, "temptable_use_mmap", json_string("ON"));
    set_number(defaults, "temptable_max_mmap", MIN(pod.disk / 4, 4 * GIB));

    /* Each COUNT(DISTINCT) and ordered GROUP_CONCAT() keeps a tree of this size before it uses a file. */
    uint64_t share = spare / MAX(connections, 1);
    set_number(defaults, "max_heap_table_size", clamp(share / 4 / KIB, 256, 16 * KIB) * KIB);

    /* A hash join that outgrows its buffer is split into parts of the buffer's size, each with 128 KiB of
     * file buffers. So for a table of a few MiB, mysqld's default of 256 KiB takes more memory than this
     * larger buffer does. */
    set_number(defaults, "join_buffer_size", 768 * KIB);
}

static void size_caches(Json *defaults, uint64_t memory) {
    set_number(defaults, "innodb_log_buffer_size", clamp(memory / 128 / MIB, 4, 64) * MIB);
    set_number(defaults, "table_open_cache", clamp(memory / MIB, 400, 4000));
    set_number(defaults, "table_definition_cache", clamp(memory / (2 * MIB), 400, 2000));
    set_number(defaults, "innodb_ft_total_cache_size", clamp(memory / 32, 32 * MIB, 640 * MIB));
    set_number(defaults, "innodb_ft_result_cache_limit", clamp(memory / 8, 32 * MIB, 2 * GIB));
    set_number(defaults, "binlog_transaction_dependency_history_size",
               clamp(memory / (32 * KIB), 25000, 1000000));
    set_number(defaults, "replica_pending_jobs_size_max", clamp(memory / 32 / MIB, 16, 128) * MIB);
    set_number(defaults, "key_buffer_size", 64 * KIB); /* only MyISAM uses it */
}

/* The tables of threads, locks, replication and cloning are not limited, because the agent reads them. */
static void size_performance_schema(Json *defaults, uint64_t memory) {
    set_number(defaults, "performance_schema_digests_size", clamp(memory / MIB, 256, 10000));

    STRV_FOREACH (name, STRV("performance_schema_accounts_size", "performance_schema_hosts_size",
                             "performance_schema_users_size"))
        set_number(defaults, *name, clamp(memory / (64 * MIB), 8, 1024));

    STRV_FOREACH (name, STRV("performance_schema_events_stages_history_long_size",
                             "performance_schema_events_statements_history_long_size",
                             "performance_schema_events_transactions_history_long_size",
                             "performance_schema_events_waits_history_long_size"))
        set_number(defaults, *name, clamp(memory / (8 * MIB), 32, 10000));

    /* The remaining tables have rows for every thread. The error statistics alone take 34 MiB for the first
     * 256 threads. */
    if (memory < 4 * GIB)
        set_number(defaults, "performance_schema_error_size", 0);
    if (memory >= GIB)
        return;

    set_number(defaults, "performance_schema_events_statements_history_size", 2);
    STRV_FOREACH (name, STRV("performance_schema_max_mutex_classes", "performance_schema_max_rwlock_classes",
                             "performance_schema_max_cond_classes"))
        set_number(defaults, *name, 0);
}

/* InnoDB rounds the pool up to a whole number of chunks in each instance, so their number has to divide it.
 */
static uint64_t count_pool_instances(uint64_t buffer_pool, uint64_t cpus) {
    uint64_t instances = buffer_pool < GIB ? 1 : 8;

    while (instances > 1 && (instances > cpus || buffer_pool % (instances * BUFFER_POOL_CHUNK) != 0))
        instances /= 2;
    return instances;
}

static void size_threads(Json *defaults, PodSize pod, uint64_t buffer_pool) {
    /* A small pod without a CPU limit sees all of the node's CPUs, but lacks the memory for a thread on
     * each. */
    uint64_t cpus = clamp(pod.memory / (256 * MIB), 1, MAX(pod.cpus, 1));

    set_number(defaults, "innodb_read_io_threads", clamp(cpus, 2, 8));
    set_number(defaults, "innodb_write_io_threads", clamp(cpus, 2, 4));
    set_number(defaults, "innodb_purge_threads", clamp(cpus / 2, 1, 4));
    set_number(defaults, "innodb_parallel_read_threads", MIN(cpus, 8));
    set_number(defaults, "innodb_ddl_threads", MIN(cpus, 4));
    set_number(defaults, "innodb_buffer_pool_instances", count_pool_instances(buffer_pool, cpus));
    set_number(defaults, "table_open_cache_instances", MIN(2 * cpus, 16));
    set_number(defaults, "clone_max_concurrency", MIN(2 * cpus, 16));

    /* The applier's workers mostly wait for the disk. Each also takes a moment to stop at a promotion. */
    set_number(defaults, "replica_parallel_workers", clamp(2 * cpus, 4, 8));
}

static void tune_for_appliers(Json *defaults, uint64_t memory, Json *settings) {
    /* In a table without a key, the applier scans the table once for each row event. With mysqld's 8 KiB, a
     * large DELETE is thousands of events. A session builds one event at a time in memory, and a worker keeps
     * a hash of its rows, which for very short rows is some 30 times as large. */
    set_number(defaults, "binlog_row_event_max_size", clamp(memory / MIB, 256, 4 * KIB) * KIB);

    /* With write sets, replicas apply side by side any transactions that touch different rows, and not only
     * those that committed together. From 8.4 on there is no other way. mysqld would not start with this if
     * the user had turned off their extraction. */
    if (!json_get(settings, WRITE_SET_EXTRACTION) && !json_get(settings, "loose_" WRITE_SET_EXTRACTION))
        json_set(defaults, "binlog_transaction_dependency_tracking", json_string("WRITESET"));
}

Json *sizing_defaults(PodSize pod, Json *settings) {
    uint64_t buffer_pool = get_number(settings, "innodb_buffer_pool_size");
    Json *defaults = json_new_object();

    size_sessions(defaults, pod, buffer_pool, get_number(settings, "max_connections"));
    size_caches(defaults, pod.memory);
    size_performance_schema(defaults, pod.memory);
    size_threads(defaults, pod, buffer_pool);
    tune_for_appliers(defaults, pod.memory, settings);
    return defaults;
}
