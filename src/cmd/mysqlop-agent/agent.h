/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The agent is PID 1 of a member's container. It runs one mysqld, gives it the role that the topology record
 * says, and reports to the daemon.
 *
 * The agent is made of parts: the supervisor, the monitor, the source check, the step runner and so on. Each
 * part keeps its state private, and does whatever can block on a worker thread (worker.h), so the one event
 * loop never waits for mysqld or the disk. No part knows the agent. A part gets what it needs as arguments,
 * such as a const Member (topology/member/member.h). When it has news, it keeps that and calls its Notifier.
 *
 * agent.c owns the Member and the parts, and wires them together. On each notification, signal or tick,
 * agent_update() runs the same five stages, each on the output of those before it:
 *
 *   1. Observe   Collect the parts' news into the Member.
 *   2. Conclude  Run failure_detect() and the other pure rules of topology/member on it.
 *   3. Report    Tell the routers, the daemon, the kubelet and Prometheus.
 *   4. Act       Ask role_plan() for the next step, and begin it.
 *   5. Schedule  Let each part start whatever background work is due.
 *
 * To add a part, give it an opaque struct with _new(), _free() and an _update() that takes what it needs as
 * arguments, and call that from stage 5. If others need its results, read them in stage 1. */

#include "lib/base/error.h"

/* Returns once the member has shut down, or with a negative errno if the agent cannot go on. */
int agent_run(Error *error);
