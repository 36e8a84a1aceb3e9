/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* How far a standby is behind its upstream: for how long the oldest transaction that it may lack has existed.
 *
 * Seconds_Behind_Source alone would not do. It sees no slow link, and says nothing while the upstream is out
 * of reach, which is when the lag matters most. So the agent times how long the member takes to execute all
 * that the upstream had at one look. That cannot know the age of a backlog from before the first look, and
 * there Seconds_Behind_Source helps. There is no I/O here. */

#include "mysql/server/status.h"

/* Starts zeroed. */
typedef struct UpstreamLag {
    GtidSet checkpoint;   /* what the upstream had at checkpoint_at */
    usec_t checkpoint_at; /* 0 while no checkpoint is being waited for */
    usec_t current_at;    /* the member has all that the upstream had then; at first, when the timing began */
    usec_t measured;      /* how long the last checkpoint took */
    bool lost_touch;      /* and has reached no checkpoint since, so it may lack anything after current_at */
    bool has_caught_up;   /* with any checkpoint. Until then it may have been out of touch for any time */
} UpstreamLag;

void upstream_lag_done(UpstreamLag *lag);

/* The upstream had executed this set at a look that began at this time. */
void upstream_lag_note_position(UpstreamLag *lag, usec_t at, const GtidSet *executed);

/* `in_touch` says that the agent or the receiver hears the upstream. */
usec_t upstream_lag_estimate(UpstreamLag *lag, usec_t now, const Status *member, bool in_touch);
