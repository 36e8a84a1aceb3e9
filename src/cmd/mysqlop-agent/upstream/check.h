/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A standby's primary looks at the upstream over a MySQL connection of the agent's own: once a second, and
 * twenty times as often during a cutover. The answers make Member.upstream, on which
 * topology/member/upstream.h decides, and they measure the lag.
 *
 * The connection is renewed for each epoch, and every ten seconds, since the host's name may have come to
 * lead to another server while the old one still answers. */

#include "cmd/mysqlop-agent/mysqld/monitor.h"

typedef struct UpstreamCheck UpstreamCheck;

/* The transaction at which the applier has last stopped. mysqld forgets that with each new try. */
typedef struct ApplierFailure {
    char *gtid; /* NULL while none is known */
    unsigned error;
    AccountFailure account;
} ApplierFailure;

typedef struct UpstreamStatus {
    usec_t lag;
    bool lag_is_known; /* it may otherwise be far more, unless the member follows */
    char *failure;     /* why the last look got no answer, or NULL */
    char *source;      /* the host of which the upstream is a read-only replica, or NULL */
    bool checks_name;  /* the upstream's certificate names its host, so the receiver is to insist on that */
    ApplierFailure applier;
} UpstreamStatus;

UpstreamCheck *upstream_check_new(WorkerGroup *workers);
void upstream_check_free(UpstreamCheck *check);

/* Brings Member.upstream and Server.receiver_failed up to date. `access` is upstream_access_text(). */
void upstream_check_collect(UpstreamCheck *check, const char *access, const MysqldObservation *mysqld,
                            Member *member);

/* Starts a look if one is due. */
void upstream_check_update(UpstreamCheck *check, usec_t now, const Member *member);

void upstream_check_note_step_began(UpstreamCheck *check, Step step);
void upstream_check_note_step_ended(UpstreamCheck *check, Step step);

/* Valid, and always current, for as long as the check exists. */
const UpstreamStatus *upstream_check_status(const UpstreamCheck *check);
