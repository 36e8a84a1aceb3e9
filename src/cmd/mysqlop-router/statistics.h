/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Counts what happens to connections, for the metrics and for a log that does not grow with their number. */

#include "cmd/mysqlop-router/relay.h"
#include "cmd/mysqlop-router/routes.h"
#include "lib/base/metrics.h"

/* Why the router itself has ended a connection. */
typedef enum Drop {
    DROP_LIMIT,
    DROP_TIMEOUT,
    DROP_DEPOSED,
    DROP_DEAD,
    DROP_STOPPING,
    DROP_COUNT,
} Drop;

typedef struct Statistics {
    unsigned waiting[PORT_COUNT]; /* no byte has been passed yet */
    unsigned forwarding[PORT_COUNT];
    uint64_t accepted[PORT_COUNT];
    uint64_t retries;

    uint64_t dropped[DROP_COUNT];
    uint64_t logged[DROP_COUNT];
    usec_t logged_at[DROP_COUNT];
    MetricFamily waits;
} Statistics;

void statistics_init(Statistics *statistics);
void statistics_done(Statistics *statistics);

void statistics_count_drop(Statistics *statistics, Drop reason);
void statistics_count_wait(Statistics *statistics, Port port, usec_t duration);

/* Logs the drops that have not been logged yet, but those of one reason only every ten seconds. */
void statistics_log(Statistics *statistics, usec_t now);

void statistics_write(const Statistics *statistics, const RelayPool *pool, Buffer *out);
