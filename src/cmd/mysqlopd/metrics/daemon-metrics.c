/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/metrics/daemon-metrics.h"

#include "controllers/mysql/controller.h"
#include "lib/base/file.h"
#include "lib/base/metrics.h"
#include "lib/base/text.h"
#include "lib/kube/request-metrics.h"

#define STATM_SIZE_MAX 256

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

static const Report *find_report(void *runtime, const char *namespace, const char *cluster, unsigned member) {
    return mysql_member_report(runtime, namespace, cluster, member);
}

char *daemon_metrics_format(const DaemonStatus *status) {
    Runtime *runtime = status->manager ? controller_manager_runtime(status->manager) : NULL;
    Buffer out = {};

    metric_write_header(&out, "mysqlop_build_info", "The daemon's version.");
    metric_write_sample(&out, "mysqlop_build_info", STRV("version", PACKAGE_VERSION), 1);
    metric_write(&out, "mysqlop_leading", "Whether this daemon holds the Lease.",
                 daemon_status_state(status).leading);
    metric_write(&out, "mysqlop_ready", "Whether /readyz succeeds.", !daemon_status_readiness_error(status));
    metric_write(&out, "mysqlop_reload_failed", "Whether the last reload kept the old settings.",
                 status->reload_error != NULL);
    write_process(&out);

    kube_request_metrics_write(&out);
    if (runtime)
        runtime_write_metrics(runtime, &out);
    cluster_metrics_write_elections(status->cluster_metrics, &out);

    /* A daemon that cannot reach the API server has stale values, which must not contradict those of a
     * daemon that can. */
    if (runtime && !runtime_error(runtime))
        cluster_metrics_write_clusters(status->cluster_metrics, clock_realtime(), find_report, runtime, &out);
    return buffer_steal(&out);
}
