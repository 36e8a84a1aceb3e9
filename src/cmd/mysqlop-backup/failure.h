/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The errors for which the program's result, or the archiver's status, has a reason of its own.
 *
 * They are passed up as negative errnos like any other error. Each uses an errno that operations on local
 * files do not normally return, so the code alone decides the BACKUP_REASON_* and the exit status. Any other
 * error has the reason BACKUP_REASON_FAILED. */

#include "lib/base/json.h"

#define FAILURE_STORE (-EREMOTEIO)          /* the store cannot be reached, or refuses */
#define FAILURE_SOURCE (-EHOSTDOWN)         /* the cluster's members cannot be reached or read */
#define FAILURE_MEMBER_DAMAGED (-EBADSLT)   /* a member's data is damaged, and no other gave a good copy */
#define FAILURE_INVALID (-EBADR)            /* the environment or the command line is wrong */
#define FAILURE_NOT_FOUND (-ENOMEDIUM)      /* there is no such source or backup */
#define FAILURE_DAMAGED (-EBADMSG)          /* an object in the store, or an InnoDB page, fails a check */
#define FAILURE_GAP (-ENOLINK)              /* the archive has a hole on the way to the target */
#define FAILURE_WINDOW (-ETIME)             /* the target is outside the times that can be restored */
#define FAILURE_KEY (-ENOKEY)               /* the key that an object needs is missing or not usable */
#define FAILURE_REPLAY (-EBADE)             /* MySQL cannot apply a transaction of the archive to the data */
#define FAILURE_DRILL (-EXFULL)             /* a drill has found a fault, and has recorded it in the store */
#define FAILURE_VOLUME (-ENOANO)            /* the data that is being restored does not fit its volume */
#define FAILURE_INCOMPATIBLE (-EMEDIUMTYPE) /* mysqld does not take the backup's version, or a setting */
#define FAILURE_UNFIT (-ENOTUNIQ)           /* the upstream cannot be copied or followed as it is */

/* BACKUP_EXIT_RETRY or BACKUP_EXIT_REFUSED. */
int failure_exit_status(int r);

/* Sets "reason" and "message" in the object. The message may quote a store's response, so it is shortened and
 * made printable. */
void failure_describe(Json *object, int r, const char *message);
