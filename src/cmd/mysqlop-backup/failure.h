/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The errors that have a reason of their own in a result. They are errnos that no local file gives. */

#include "lib/base/json.h"

#define FAILURE_STORE (-EREMOTEIO)
#define FAILURE_SOURCE (-EHOSTDOWN)
#define FAILURE_MEMBER_DAMAGED (-EBADSLT)
#define FAILURE_INVALID (-EBADR)
#define FAILURE_NOT_FOUND (-ENOMEDIUM)
#define FAILURE_DAMAGED (-EBADMSG)
#define FAILURE_GAP (-ENOLINK)
#define FAILURE_WINDOW (-ETIME)

int failure_exit_status(int r);

/* Sets "reason" and "message". Whatever a store has said, the message is short and printable. */
void failure_describe(Json *object, int r, const char *message);
