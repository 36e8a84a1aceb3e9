/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-router/statistics.h"

#include <inttypes.h>

#include "lib/base/log.h"
#include "lib/base/text.h"

#define LOG_INTERVAL (10 * USEC_PER_SEC)

static const char *const port_names[PORT_COUNT] = {"write", "read"};
static const char *const side_names[SIDE_COUNT] = {"client", "server"};

static const struct {
    const char *label;
    const char *cause;
} drops[DROP_COUNT] = {
    [DROP_LIMIT] = {"limit", "the router has no room for more"},
    [DROP_TIMEOUT] = {"timeout", "no member took them in time"},
    [DROP_DEPOSED] = {"deposed", "their member is no longer the primary"},
    [DROP_DEAD] = {"dead", "their member's host does not answer"},
    [DROP_STOPPING] = {"stopping", "the router is stopping"},
};

static const usec_t wait_bounds[] = {
    10 * USEC_PER_MSEC, 100 * USEC_PER_MSEC, 250 * USEC_PER_MSEC, USEC_PER_SEC,
    3 * USEC_PER_SEC,   10 * USEC_PER_SEC,   USEC_INFINITY,
};

void statistics_init(Statistics *statistics) {
    *statistics = (Statistics){
        .waits = {"mysqlop_router_wait_seconds", "From accepting a connection to its first byte.",
                  wait_bounds},
    };
    ARRAY_FOREACH (name, port_names, PORT_COUNT)
        metric_family_declare(&statistics->waits, STRV("port", *name));
}

void statistics_done(Statistics *statistics) {
    metric_family_done(&statistics->waits);
}

void statistics_count_drop(Statistics *statistics, Drop reason) {
    statistics->dropped[reason]++;
}

void statistics_count_wait(Statistics *statistics, Port port, usec_t duration) {
    metric_family_observe(&statistics->waits, STRV("port", port_names[port]), duration);
}

void statistics_log(Statistics *statistics, usec_t now) {
    for (Drop reason = 0; reason < DROP_COUNT; reason++) {
        uint64_t count = statistics->dropped[reason] - statistics->logged[reason];
        usec_t last = statistics->logged_at[reason];

        if (count == 0 || (last > 0 && time_since(now, last) < LOG_INTERVAL))
            continue;
        log_notice("Connections reset because %s: %" PRIu64, drops[reason].cause, count);
        statistics->logged[reason] += count;
        statistics->logged_at[reason] = now;
    }
}

void statistics_write(const Statistics *statistics, const RelayPool *pool, Buffer *out) {
    const char *name = "mysqlop_router_connections";
    metric_write_header(out, name, "Open connections of clients.");
    for (Port port = 0; port < PORT_COUNT; port++) {
        metric_write_sample(out, name, STRV("port", port_names[port], "state", "held"),
                            statistics->waiting[port]);
        metric_write_sample(out, name, STRV("port", port_names[port], "state", "forwarding"),
                            statistics->forwarding[port]);
    }

    name = "mysqlop_router_accepted_total";
    metric_write_header(out, name, "Connections that clients have made.");
    for (Port port = 0; port < PORT_COUNT; port++)
        metric_write_sample(out, name, STRV("port", port_names[port]), (double) statistics->accepted[port]);

    name = "mysqlop_router_resets_total";
    metric_write_header(out, name, "Connections that the router has refused or ended.");
    for (Drop reason = 0; reason < DROP_COUNT; reason++)
        metric_write_sample(out, name, STRV("reason", drops[reason].label),
                            (double) statistics->dropped[reason]);

    name = "mysqlop_router_sent_bytes_total";
    metric_write_header(out, name, "Bytes that have been forwarded.");
    for (Side side = 0; side < SIDE_COUNT; side++)
        metric_write_sample(out, name, STRV("to", side_names[side]), (double) pool->delivered[side]);

    metric_write(out, "mysqlop_router_retries_total",
                 "Attempts to connect to a member that failed, unnoticed by the client.",
                 (double) statistics->retries);
    metric_family_write(&statistics->waits, out);
}
