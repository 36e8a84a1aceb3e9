/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Keeps the primary's Service from leading clients to a former primary.
 *
 * When an attempt to connect through a Service gets no answer, the client's kernel remembers for 120 s which
 * pod it was sent to (nf_conntrack_tcp_timeout_syn_sent), and kube-proxy does not clear that when the Service
 * moves. A later connection from the same source port goes to the same address. If the old primary is back
 * there as a replica, a pool gets a connection that refuses its writes and serves it stale reads.
 *
 * So a primary that is deposed after it may have left such attempts unanswered stores its address, and lets
 * no client in at that address until the kernels have forgotten. It replicates and votes meanwhile. It also
 * asks the daemon for a new pod, which as a rule has another address and so ends the wait. */

#include "topology/member/member.h"

typedef struct FormerAddress {
    bool started;         /* false until the first update */
    uint64_t seen_epoch;  /* the latest offered record that has been judged */
    bool mysqld_was_well; /* at the last update it ran, and the member was not failing */
    bool crashed;         /* mysqld went down from that state, before any newer record had come */
    usec_t unanswered_at; /* when clients of this primary may last have gone unanswered; 0 if never */
} FormerAddress;

/* Sets the member's unanswered, at_former_address and wants_new_pod, from which role_plan() learns what to
 * store along with an offered record. So call this before role_plan(). `address` is the pod's, and `now` is
 * on the real-time clock. */
void former_address_update(FormerAddress *state, Member *member, const char *address, bool has_daemon,
                           usec_t now);
