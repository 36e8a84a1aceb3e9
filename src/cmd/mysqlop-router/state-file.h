/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Keeps the members' addresses and the record that is obeyed, for the next start of the router's container.
 * That one then needs no DNS, and does not go back to a lower epoch. A thread does the writing. The file is
 * only a help, so a failure to read or write it is logged and is no error. */

#include "cmd/mysqlop-router/address-book.h"
#include "cmd/mysqlop-router/routes.h"
#include "lib/base/worker.h"

typedef struct StateFile StateFile;

int state_file_new(WorkerGroup *workers, const char *directory, StateFile **ret);
void state_file_free(StateFile *file);

/* Blocks. Changes neither argument if there is no usable file. */
void state_file_load(const StateFile *file, KnownRecord *record, AddressBook *book);

/* Starts a write if the state has changed. While one is under way it does nothing, so call it repeatedly. */
void state_file_save(StateFile *file, const KnownRecord *record, const AddressBook *book);
