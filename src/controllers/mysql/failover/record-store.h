/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Reads and writes a cluster's topology record, which is status.topology of the MySQLCluster.
 *
 * A write is a compare-and-swap on the epoch, so of two daemons that both believe that they lead, only one
 * can store the successor of a record. The record that this module returns is always one that the API server
 * has stored, never one that is on its way there. */

#include "controllers/mysql/cluster/step-trigger.h"
#include "topology/record.h"

typedef struct RecordStore RecordStore;

/* on_stored() is called when a write has succeeded and its result is in the runtime's cache. The Event about
 * the new record is sent after it returns, so that the requests which it makes go out first. It may begin the
 * next write. */
RecordStore *record_store_new(ResourceHandle *handle, StepTrigger *trigger, void (*on_stored)(void *userdata),
                              void *userdata);
void record_store_free(RecordStore *store);

void record_store_observe(RecordStore *store, Json *object);

/* The pointer stays the same for as long as the store exists. */
const Record *record_store_record(const RecordStore *store);

/* Why the stored record cannot be parsed, or NULL. It is valid until the next record_store_observe(). */
const char *record_store_error(const RecordStore *store);

/* How long ago this daemon first saw the record's epoch. */
usec_t record_store_age(const RecordStore *store);

bool record_store_is_busy(const RecordStore *store);

/* Begins to replace the record that was last observed. It does nothing while an earlier write is pending or
 * backing off; a step follows then, which decides again. The cause is a phrase for the Event, such as
 * Decision.change, and must not be empty. */
void record_store_write(RecordStore *store, const Record *record, const char *cause);
