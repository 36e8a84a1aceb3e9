/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Finds the TCP peers that have stopped answering, for the sockets of any process in this network namespace.
 *
 * A peer is silent if five retransmissions in a row, which take about 6 s, or three probes have gone
 * unanswered. An idle connection is probed only if it has keep-alive. A peer that is alive and does not read
 * answers its probes, and so is not silent. */

#include <stdio.h>

#include "lib/base/error.h"

/* Both add each peer to the list as ADDRESS:PORT, with no brackets, and an IPv4-mapped address as IPv4. That
 * is how MySQL names a session's host. The second takes a table in the format of /proc/net/tcp or tcp6. */
int silent_peers_read(char ***peers, Error *error);
void silent_peers_parse(FILE *table, char ***peers);
