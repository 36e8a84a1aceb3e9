/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/metrics/health.h"

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/kube/meters.h"

/* Every request has a time limit, so even without an API server some pass ends long before this. */
#define STALL_LIMIT (10 * USEC_PER_MINUTE)

#define STATM_SIZE_MAX 256

const char *health_fault(const Daemon *daemon) {
    bool stalled = daemon->manager && runtime_stalled_for(daemon->manager->runtime) > STALL_LIMIT;

    return stalled ? "there is work in the queue, and none has ended for 10 minutes" : NULL;
}

const char *health_obstacle(const Daemon *daemon) {
    if (daemon->stopping)
        return "the daemon is stopping";
    return daemon_state(daemon).problem ?: health_fault(daemon);
}

static void write_process(Buffer *out) {
    _cleanup_free_ char *statm = NULL;
    struct timespec cpu;
    uint64_t pages;

    if (clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu) == 0)
        metric_write(out, "process_cpu_seconds_total", "User and system time.",
                     (double) cpu.tv_sec + metric_seconds((usec_t) cpu.tv_nsec / 1000));

    if (file_read("/proc/self/statm", STATM_SIZE_MAX, &statm, NULL) < 0)
        return;

    _cleanup_strv_ char **sizes = strv_split(statm, " ");
    if (strv_length(sizes) > 1 && text_to_u64(sizes[1], &pages) >= 0)
        metric_write(out, "process_resident_memory_bytes", "Resident memory.",
                     (double) pages * getpagesize());
}

char *health_metrics(const Daemon *daemon) {
    Buffer out = {};

    metric_write_header(&out, "mysqlop_build_info", "The daemon's version.");
    metric_write_sample(&out, "mysqlop_build_info", STRV("version", PACKAGE_VERSION), 1);
    metric_write(&out, "mysqlop_leading", "Whether this daemon holds the Lease.",
                 daemon_state(daemon).leading);
    metric_write(&out, "mysqlop_ready", "Whether /readyz succeeds.", !health_obstacle(daemon));
    metric_write(&out, "mysqlop_reload_failed", "Whether the last reload kept the old settings.",
                 daemon->reload_error != NULL);
    write_process(&out);

    kube_meters_write(&out);
    if (daemon->manager)
        runtime_write_metrics(daemon->manager->runtime, &out);
    cluster_metrics_write_elections(&daemon->metrics, &out);

    /* A daemon that is cut off must not contradict one that is not. */
    if (daemon->manager && !runtime_error(daemon->manager->runtime))
        cluster_metrics_write_clusters(&daemon->metrics, clock_realtime(), &out);
    return buffer_steal(&out);
}
