/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The arguments and the results of backup_plan(), which decides about backups, a restore and a seed. At first
 * the cluster has no record, no children and no reports, and the time is noon on 2030-01-04. */

#include "controllers/mysql/backup/plan.h"

extern Contact contacts[MEMBERS_MAX];
extern Record record;
extern FailoverState failover;
extern ClusterObservation cluster;
extern Observation seen;
extern Plan plan;
extern Trouble trouble;
extern BackupFindings findings;

/* Takes the MySQLCluster and Observation.lookups in YAML. */
void backup_fixture_set_up(const char *object, const char *lookups);
void backup_fixture_tear_down(void);

/* These change the MySQLCluster, and the cached objects of a kind. They take over the value. */
void put(const char *pointer, Json *value);
void show(const Kind *kind, Json *objects);

void first_member_reports(Data data, uint64_t epoch, const char *gtids);

/* Empties the results, ahead of the next decision. */
void forget_decision(void);

/* The first planned child of the kind, or NULL. */
Json *wanted(const Kind *kind);
bool removes(const Kind *kind);
