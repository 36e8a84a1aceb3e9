/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The agent's own files on the volume. Everything here blocks. */

#include "protocol/desired-state.h"
#include "topology/member/persistent-state.h"

/* Takes the volume for this agent alone, and reads its state or starts one. The orders come without a record.
 * *ret_lock must stay open. */
int volume_open(PersistentState *ret_stored, DesiredState *ret_desired, int *ret_lock, Error *error);

/* -ESTALE if the volume has been emptied since it was opened. */
int volume_store(const PersistentState *stored, const DesiredState *desired, Error *error);
int volume_check_data(Error *error);

/* Leaves an empty directory for temporary files. Only while no mysqld runs. */
int volume_clear_temp(Error *error);

int volume_adopt_clone(void);
int volume_discard_clone(void);

/* What a restore has left takes the place of a blank data directory. Adopting it can be repeated until it is
 * forgotten, which is once the state says that there is data. */
bool volume_has_restored(void);
int volume_adopt_restored(Error *error);
int volume_forget_restored(void);

/* Returns whether it is too full for mysqld to go on. If testing, also makes a write reach the disk. */
int volume_examine(bool testing);
