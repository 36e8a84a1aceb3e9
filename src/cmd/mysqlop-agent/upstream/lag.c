/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/upstream/lag.h"

void upstream_lag_done(UpstreamLag *lag) {
    gtid_set_done(&lag->checkpoint);
    *lag = (UpstreamLag){};
}

void upstream_lag_note_position(UpstreamLag *lag, usec_t at, const GtidSet *executed) {
    if (lag->checkpoint_at > 0) {
        /* What the upstream has lost in a failover will never come. */
        gtid_set_keep(&lag->checkpoint, executed, NULL);
        return;
    }

    gtid_set_assign(&lag->checkpoint, executed);
    lag->checkpoint_at = at;
}

usec_t upstream_lag_estimate(UpstreamLag *lag, usec_t now, const Status *member, bool in_touch) {
    if (lag->current_at == 0)
        lag->current_at = now;

    if (lag->checkpoint_at > 0 && gtid_set_contains(&member->executed, &lag->checkpoint)) {
        lag->measured = time_since(now, lag->checkpoint_at);
        lag->current_at = lag->checkpoint_at;
        lag->checkpoint_at = 0;
        lag->lost_touch = false;
        lag->has_caught_up = true;
    }
    lag->lost_touch |= !in_touch;

    usec_t estimate = lag->measured;
    if (lag->checkpoint_at > 0)
        estimate = MAX(estimate, time_since(now, lag->checkpoint_at));
    if (lag->lost_touch)
        estimate = MAX(estimate, time_since(now, lag->current_at));

    /* It counts whole seconds of two clocks, and so can be one too high. */
    if (member->from_upstream && member->seconds_behind > 1)
        estimate = MAX(estimate, (member->seconds_behind - 1) * USEC_PER_SEC);
    return estimate;
}
