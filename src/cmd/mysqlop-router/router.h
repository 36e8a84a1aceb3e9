/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The router forwards the connections of the clients on its node to the right member of one cluster.
 *
 * A connection to a node that has lost power gets no reset, so a client without time-outs hangs for many
 * minutes. The router shares the client's node and hears of each election, so it can end that connection.
 *
 * It has two halves. members.h learns from the members' announcements where connections should go, and
 * forwarder.h takes them there. This module joins them, and answers the probes and Prometheus. */

#include "cmd/mysqlop-router/members.h"

/* Runs until a signal stops the router. */
int router_run(const MembersOptions *options, Error *error);
