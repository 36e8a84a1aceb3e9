/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The few figures about each MySQLCluster that metrics and the status line need. They are taken as clusters
 * change, so that a scrape does not hold the loop up by parsing them all. */

#include "lib/base/json.h"
#include "lib/base/metrics.h"

typedef struct Tally {
    Hashmap *clusters;
    size_t unhealthy; /* of those that are meant to run */
    Meter elections;
    Meter election_durations;
} Tally;

void tally_init(Tally *tally);
void tally_done(Tally *tally);
void tally_forget_clusters(Tally *tally);

/* As an informer's on_change. now is monotonic. */
void tally_take(Tally *tally, Json *old, Json *current, usec_t now);

/* Appends, for instance, "; 3 clusters, 1 not healthy". */
void tally_describe(const Tally *tally, Buffer *out);

/* Metrics. now is the time of day. */
void tally_write_elections(const Tally *tally, Buffer *out);
void tally_write_clusters(const Tally *tally, usec_t now, Buffer *out);
