/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Keeps a replica's Backlog (topology/member/backlog.h) up to date. As a rule the monitor's polls are all
 * that this takes. Only while the applier is in a long transaction does the meter have a thread and a
 * connection, to read the progress. */

#include "cmd/mysqlop-agent/mysqld/monitor.h"

typedef struct BacklogMeter BacklogMeter;

BacklogMeter *backlog_meter_new(WorkerGroup *workers);
void backlog_meter_free(BacklogMeter *meter);

/* To be called after each poll, and when mysqld has exited. `blocked` is whether the applier waits for a
 * client's lock. */
void backlog_meter_observe(BacklogMeter *meter, const MysqldObservation *mysqld, bool blocked);

/* Starts to read the applier's progress if that is due. */
void backlog_meter_update(BacklogMeter *meter, usec_t now, const char *password);

usec_t backlog_meter_estimate(const BacklogMeter *meter, usec_t now);
