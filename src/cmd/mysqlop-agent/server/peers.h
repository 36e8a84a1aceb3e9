/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Asks the other members' agents for their topology record, while the daemon that leads is not linked.
 *
 * A record is the same whoever passes it on. So this is how a member learns of an election that it has
 * missed, and how a primary that has crashed learns that there was none, without any daemon. */

#include "cmd/mysqlop-agent/identity.h"
#include "cmd/mysqlop-agent/tls-files.h"
#include "lib/base/notifier.h"
#include "topology/member/member.h"

typedef struct Peers Peers;

/* Notifies when a peer has answered. peers_set_certificates() must succeed before the first update. */
Peers *peers_new(sd_event *event, Notifier notifier, const Identity *identity);
void peers_free(Peers *peers);

int peers_set_certificates(Peers *peers, const TlsFiles *tls, Error *error);

/* Sends the requests that are due. */
void peers_update(Peers *peers, usec_t now, const Member *member, bool has_leader);

/* Returns true once for each answer, and hands the peer's record over in *ret. `own` is the member's stored
 * record, with which the peer agrees unless it has a newer one. */
bool peers_collect(Peers *peers, const Record *own, Record *ret);

/* How many of the record's voters have agreed, in answer to a request that was sent at `since` or later. */
unsigned peers_count_agreeing(const Peers *peers, const Record *own, usec_t since);
