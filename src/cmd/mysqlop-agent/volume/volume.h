/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The member's volume: the agent's own files on it, and the directories that can take the place of the data
 * directory. Everything here blocks. Each function can be repeated after a crash in the middle of it.
 *
 * -ESTALE from any of them means that the volume has been emptied under the running agent. The agent then
 * exits, so that its successor starts as a new member, and does not vote with data that it no longer has. */

#include "protocol/desired-state.h"
#include "topology/member/persistent-state.h"

/* Locks the volume against other agents, and reads state.json, or creates it on a new volume. *ret_desired
 * gets the stored instructions, and no record. The lock lasts for as long as *ret_lock stays open. */
int volume_open(PersistentState *ret_stored, DesiredState *ret_desired, int *ret_lock, Error *error);

/* Writes state.json atomically and durably. */
int volume_store(const PersistentState *stored, const DesiredState *desired, Error *error);

/* Checks that state.json and the data are still there. */
int volume_check_data(Error *error);

/* Leaves an empty directory for mysqld's temporary files. Only while no mysqld runs. */
int volume_clear_temp(Error *error);

/* Replaces the data directory with the clone beside it, and deletes the old data. */
int volume_adopt_clone(void);
int volume_discard_clone(void);

/* A restore Job leaves its data in a directory of its own, which the member adopts instead of initialising a
 * blank one. What remains of that directory is a sign that the adoption may be repeated, so it is forgotten
 * only once state.json says that there is data. */
bool volume_has_restored(void);
int volume_adopt_restored(Error *error);
int volume_forget_restored(void);

/* Returns 1 if the volume is too full for mysqld to go on, and 0 if it is in order. With `test_write`, it
 * also makes a write reach the disk, and so blocks on a disk that hangs. */
int volume_examine(bool test_write);
