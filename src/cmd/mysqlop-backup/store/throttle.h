/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Paces a process's uploads to BACKUP_ENV_BANDWIDTH. A sender asks for leave before it hands each few bytes
 * to the network, so the rate holds over fractions of a second, and across requests and threads. A pause
 * earns no credit for a burst afterwards.
 *
 * The cap is meant for the cluster, in which the archiver and a backup can upload at once. So the archiver's
 * throttle lends a part of its rate to the backup's, for a few seconds at a time (snapshot/bandwidth.h). A
 * loan that is not renewed lapses, and each throttle then has the whole cap again.
 *
 * Every function may be called from any thread. */

#include "lib/base/clock.h"

#define THROTTLE_CAP_MIN 16384
#define THROTTLE_LOAN_USEC (10 * USEC_PER_SEC)

typedef struct Throttle Throttle;

/* Rates are in bytes a second. */
Throttle *throttle_new(uint64_t cap);
void throttle_free(Throttle *throttle);
DEFINE_CLEANUP(Throttle *, throttle_free)

uint64_t throttle_cap(const Throttle *throttle);

/* Blocks for at most a moment, and returns how many of the wanted bytes may be sent now, which is at least
 * one unless none are wanted. */
size_t throttle_take(Throttle *throttle, size_t wanted);

/* The same without the clock and the sleep: *ret_due is when the bytes may be sent. */
size_t throttle_reserve(Throttle *throttle, size_t wanted, usec_t now, usec_t *ret_due);

/* For the archiver: gives up the part of the cap that it can spare, and returns that rate. */
uint64_t throttle_lend(Throttle *throttle, usec_t now);

/* For the backup: keeps to the rate that the archiver has lent. */
void throttle_borrow(Throttle *throttle, uint64_t rate, usec_t now);
